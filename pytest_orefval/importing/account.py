"""An import tells what it made, what it left out and why, and what it assumed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pytest_orefval.base.text import counted, first_of, printable
from pytest_orefval.importing.values import LeftOutError, NotNeededError

_MOST_NAMES = 6


class Account:
    def __init__(self) -> None:
        self.imported: Counter[str] = Counter()
        self.undecodable: Counter[str] = Counter()
        self.faults = 0
        """So many things were left out because they are unsound."""
        self._left_out: Counter[str] = Counter()
        self._files: dict[str, dict[str, None]] = {}
        self._notes: dict[str, None] = {}
        self._assumed: dict[str, dict[str, None]] = {}

    def leave_out(self, cause: str, file: object = "", times: int = 1) -> None:
        if times:
            self._left_out[cause] += times
            self._files.setdefault(cause, {}).update({str(file): None} if file else {})

    @contextmanager
    def leaving_out(self, what: str, file: object = "") -> Iterator[None]:
        try:
            yield
        except LeftOutError as cause:
            self.faults += not isinstance(cause, NotNeededError)
            self.leave_out(f"{what}: {cause}", file)

    def note(self, text: str) -> None:
        self._notes[text] = None

    def assume(self, text: str, names: Iterable[str] = ()) -> None:
        """The names of all calls with one text are listed together, after it."""
        self._assumed.setdefault(text, {}).update(dict.fromkeys(names))

    def lines(self) -> Iterator[str]:
        return map(printable, self._lines())

    def _lines(self) -> Iterator[str]:
        yield from self._notes
        for text, names in self._assumed.items():
            yield f"assumed: {text} {first_of(list(names), _MOST_NAMES)}".rstrip()
        if self.undecodable:
            records = counted(self.undecodable.total(), "record")
            yield f"Trio's Swift cannot decode {records}, which only the JavaScript can replay:"
            yield from (f"{times:9}  {why}" for why, times in self.undecodable.most_common(10))
        if self.imported:
            yield "records: " + "   ".join(f"{name} {times}" for name, times in sorted(self.imported.items()))
        yield f"imported: {self.imported.total()}   left out: {self._left_out.total()}"
        yield from self.left_out_lines()

    def left_out_lines(self) -> Iterator[str]:
        for cause, times in self._left_out.most_common():
            files = list(self._files[cause])
            yield f"{times:9}  {cause}" + (f" ({first_of(files, 5)})" if files else "")
