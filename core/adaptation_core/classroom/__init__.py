"""Assignments, and checking students' submissions."""
