"""Models, the adapters that fit them to a support, and the meta-learners that choose a start."""
