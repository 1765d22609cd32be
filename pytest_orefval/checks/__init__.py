"""Each module here is one thing that a run checks. `CHECKS` in base/options.py lists them."""
