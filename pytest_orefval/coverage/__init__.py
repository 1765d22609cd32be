"""This folder finds the changed lines, and which of them ran."""
