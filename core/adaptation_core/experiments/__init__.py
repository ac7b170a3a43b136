"""The experiments, each a pure function from settings and data to tables."""
