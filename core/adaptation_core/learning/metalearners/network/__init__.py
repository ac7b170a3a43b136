"""Meta-training a network: the same meta-learners, with Adam and fresh tasks for each update."""
