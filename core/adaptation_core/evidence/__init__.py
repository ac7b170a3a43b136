"""The gate through which held-out outcomes leave, with the ledger and bundles."""
