"""Working on one record, outside any corpus: replaying, bisecting and minimising."""
