"""Models: how parameters and inputs give predictions, a loss and its derivatives."""
