"""Small plans on either side of each rule's boundary, with the status that each must get."""

from pytest_orefval.jetlag.boundary_cases import conflicts, single_events, whole_plans
from pytest_orefval.jetlag.boundary_cases.build import Case

CASES = (*single_events.CASES, *conflicts.CASES, *whole_plans.CASES)

__all__ = ["CASES", "Case"]
