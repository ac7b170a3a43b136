"""The networks and their training, on Equinox and Optax."""
