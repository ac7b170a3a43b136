"""Choosing how much of one sensor's record a calibration should keep."""
