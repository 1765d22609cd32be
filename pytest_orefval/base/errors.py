"""Users see only this one kind of error."""


class OrefvalError(Exception):
    """The set-up is bad or a safety rail broke. The message names the cause and the way out. We exit 2."""
