"""Most edits leave a record that a phone could have made. Those in disorder.py and fields.py do not."""
