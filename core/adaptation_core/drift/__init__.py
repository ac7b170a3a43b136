"""Retaining or adapting under drift."""
