"""In a trial, both sides dose the same virtual people. docs/guides/trial.md has the method."""

from pytest_orefval.checks.trial.check import Trial

CHECK = Trial
