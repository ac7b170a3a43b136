"""Getting the runs done: their estimated time, on this machine or on a cluster."""
