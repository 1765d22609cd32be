"""These modules explain a difference: they check for noise, bisect and minimise."""
