"""The simulation engine: SGD on sampled rows, in NumPy or JAX."""
