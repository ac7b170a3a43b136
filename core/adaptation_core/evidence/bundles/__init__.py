"""Bundles: writing a result with its inputs, and checking one by computing it again."""
