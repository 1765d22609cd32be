"""Stand-ins and helpers that the tests share."""
