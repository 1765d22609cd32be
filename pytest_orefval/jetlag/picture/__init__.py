"""One self-contained page shows an evaluation, and each plan on a timeline."""

from pytest_orefval.jetlag.picture.page import render_page

__all__ = ["render_page"]
