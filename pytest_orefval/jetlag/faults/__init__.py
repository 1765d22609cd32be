"""Negative controls: faults are put into real plans, and the measures must find each one."""

from pytest_orefval.jetlag.faults.controls import FAULTS, inject_faults
from pytest_orefval.jetlag.faults.report import Control, FaultReport, Inapplicable, fault_lines

__all__ = ["FAULTS", "Control", "FaultReport", "Inapplicable", "fault_lines", "inject_faults"]
