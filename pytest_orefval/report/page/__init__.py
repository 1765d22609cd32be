"""A comparison as one self-contained page."""

from pytest_orefval.report.page.page import render_page

__all__ = ["render_page"]
