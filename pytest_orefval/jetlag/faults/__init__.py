"""Negative controls put faults into real plans, and the measures must find each one."""

from pytest_orefval.jetlag.faults.controls import FAULTS, fault_lines, inject_faults

__all__ = ["FAULTS", "fault_lines", "inject_faults"]
