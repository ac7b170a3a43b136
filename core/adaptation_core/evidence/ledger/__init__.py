"""The ledger: a hash chain of what was opened, tried and declared, and its stores."""
