"""Predeclared studies: plans, running them once, and verdicts."""
