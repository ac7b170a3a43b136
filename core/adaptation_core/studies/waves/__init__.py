"""Studies of two of the network's learners, on waves that are drawn as the study starts."""
