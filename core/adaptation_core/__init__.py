"""The mathematics and the evidence rules of Adaptation Studio."""
