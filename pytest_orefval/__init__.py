"""Do two revisions of an algorithm give the same results on a corpus of recorded inputs?"""

__version__ = "0.1.0"
