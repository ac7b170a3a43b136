"""Finding, checking and reading images."""
