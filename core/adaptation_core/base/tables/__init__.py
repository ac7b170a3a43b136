"""Tidy tables, and their CSV and HTML forms."""
