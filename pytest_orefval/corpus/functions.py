"""The entry points that a record can be for."""

OREF_FUNCTIONS = ("autosens", "determineBasal", "iob", "makeProfile", "meal")
