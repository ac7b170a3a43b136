"""The agents' errors through time, at one cell of a phase diagram."""
