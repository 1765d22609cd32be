"""The same names as `pytest_orefval.synth`, for programs that import them from here."""

from pytest_orefval.synth import ZONES, Scenario, make_record, write_corpus, write_record

__all__ = ["ZONES", "Scenario", "make_record", "write_corpus", "write_record"]
