"""Meta-learned starts, adaptation curves and their costs."""
