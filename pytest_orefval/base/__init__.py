"""Every other folder needs these: errors, settings, files, child processes, the cache and the guard."""
