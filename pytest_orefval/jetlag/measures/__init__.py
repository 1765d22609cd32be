"""This package holds the ten measures. docs/jetlag/measures.md is the reference."""

from pytest_orefval.jetlag.measures.judge import judge_missing, judge_plan
from pytest_orefval.jetlag.measures.rules import RULES

__all__ = ["RULES", "judge_missing", "judge_plan"]
