"""Recognising a task that was met before, from sketches that hold no measurement."""
