"""What is made of finished runs: tables, charts and the stored sweeps."""
