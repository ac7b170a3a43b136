"""The static site: the steps of its build, and in `browser` the Python that its worker runs."""
