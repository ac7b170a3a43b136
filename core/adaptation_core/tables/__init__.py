"""Reading users' files and writing tidy tables."""
