"""Forgetting rules, which follow a drifting linear model through a stream of periods."""
