"""An edit leaves a record one that Trio decodes and that a phone could have made."""
