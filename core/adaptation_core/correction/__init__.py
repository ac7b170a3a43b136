"""Applying a saved calibration to another file."""
