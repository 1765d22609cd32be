"""The plan and the findings, the verdict that follows from them, and their stored formats."""
