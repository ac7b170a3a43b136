"""The command line and the page of Adaptation Studio."""
