"""What every other folder needs: errors, settings, files, child processes, the cache and the guard."""
