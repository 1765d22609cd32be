"""This package holds the ten measures. docs/jetlag/measures.md is the reference."""

from pytest_orefval.jetlag.measures.judge import judge_missing, judge_plan
from pytest_orefval.jetlag.measures.rules import HARD_RULES, RULES

__all__ = ["HARD_RULES", "RULES", "judge_missing", "judge_plan"]
