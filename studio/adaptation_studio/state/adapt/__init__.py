"""The state of the Adapt tab's further views, each loaded when it is opened."""
