"""What a reviewer is told of a comparison, worked out once for the terminal, Markdown and HTML."""

from pytest_orefval.report.review.review import Review

__all__ = ["Review"]
