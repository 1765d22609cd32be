"""Output trees in the format of Trio's oref-validator: an envelope for each record, and a manifest."""
