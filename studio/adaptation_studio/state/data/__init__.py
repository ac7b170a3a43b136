"""The state of the Your data tab."""
