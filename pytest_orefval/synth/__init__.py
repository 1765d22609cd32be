"""Synthetic records are seeded and realistic, and hold nobody's health data."""

from pytest_orefval.synth.corpora import make_record, write_corpus, write_record
from pytest_orefval.synth.histories import invariant_records
from pytest_orefval.synth.scenarios import ZONES, Scenario
from pytest_orefval.synth.strategies import records

__all__ = ["ZONES", "Scenario", "invariant_records", "make_record", "records", "write_corpus", "write_record"]
