"""A journey must keep these limits. Past them, a value is far more often a slip than a trip."""

from datetime import timedelta

FORMAT_VERSION = 1

MOST_FILE_BYTES = 16 * 2**20
MOST_JOURNEYS = 10_000
MOST_LEGS = 30
LONGEST_ID = 64
LONGEST_DESCRIPTION = 2000

FIRST_YEAR = 2000
LAST_YEAR = 2099

SHORTEST_STAY = timedelta(hours=1)
"""It holds for the frozen journeys, and for how far a variation shortens a stay. A user's may be shorter."""
LONGEST_FLIGHT = timedelta(hours=48)
LONGEST_JOURNEY = timedelta(days=366)
LONGEST_LEAD = timedelta(days=366)
"""The lead runs from the reference instant to the first departure."""

MOST_RECOVERY_DAYS = 60
MOST_PREPARATION_DAYS = 14
SHORTEST_SLEEP = timedelta(hours=3)
LONGEST_SLEEP = timedelta(hours=14)
