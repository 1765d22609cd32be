"""The terminal, JUnit, Markdown and HTML show a verdict. Nothing here decides one."""
