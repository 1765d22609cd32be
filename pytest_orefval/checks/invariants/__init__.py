"""Invariants are what must be true of any revision's `iob`. docs/guides/invariants.md states each."""

from pytest_orefval.checks.invariants.check import Invariants

CHECK = Invariants
