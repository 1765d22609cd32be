"""Find, route and select recorded inputs, and make synthetic ones."""
