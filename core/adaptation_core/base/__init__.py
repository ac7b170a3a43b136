"""What every layer uses: settings, steps, tables, hashes, files and errors."""
