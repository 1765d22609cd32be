"""Explaining a difference: the noise check, bisecting and minimising."""
