"""A search as part of a comparison."""

from collections.abc import Sequence

from pytest_orefval.base.text import Announce
from pytest_orefval.oref.record import Record
from pytest_orefval.search.found_folder import FOUND, clear_found
from pytest_orefval.search.results import SearchResult
from pytest_orefval.search.search import Budget, Search
from pytest_orefval.search.starts import choose_starts
from pytest_orefval.verdict.outputs import open_output_folder
from pytest_orefval.verdict.run import Run


def search_in_run(
    run: Run, functions: Sequence[str], records: Sequence[Record], jobs: int, announce: Announce
) -> SearchResult:
    settings = run.settings
    assert run.pair is not None
    seed = settings.shard[0] - 1 if settings.shard else 0  # Shards must not repeat each other's tries.
    search = Search(run.sides, run.pair, choose_starts(functions, records, seed), settings, seed, announce)
    open_output_folder(settings.output)
    clear_found(settings.output)
    announce(f"searching for {settings.search:g} s")
    run.result.search = search.searched
    budget, needs_each = Budget(settings.search), bool(settings.functions)
    return search.run(budget, jobs, settings.output / FOUND, needs_each=needs_each)
