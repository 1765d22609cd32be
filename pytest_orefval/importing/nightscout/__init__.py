"""These modules rebuild records from a Nightscout export: its entries, treatments and profile."""
