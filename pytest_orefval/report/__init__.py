"""Showing a verdict: the terminal, JUnit, Markdown and HTML. Nothing here decides one."""
