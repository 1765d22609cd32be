"""Edits of meaning, which leave a record one that Trio decodes and that a phone could have made."""
