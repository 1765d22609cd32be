"""Seeded, realistic records that hold nobody's health data."""

from pytest_orefval.synth.mix import write_corpus, write_record
from pytest_orefval.synth.records import make_record
from pytest_orefval.synth.scenarios import Scenario
from pytest_orefval.synth.zones import ZONES

__all__ = ["ZONES", "Scenario", "make_record", "write_corpus", "write_record"]
