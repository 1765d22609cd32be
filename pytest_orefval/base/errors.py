"""The one error that users see."""


class OrefvalError(Exception):
    """Bad set-up or a broken safety rail. The message names the cause and the way out; the exit code is 2."""
