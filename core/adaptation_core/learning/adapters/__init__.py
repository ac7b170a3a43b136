"""Adapters: how an initialization and a support give parameters."""
