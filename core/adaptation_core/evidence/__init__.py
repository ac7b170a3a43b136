"""The ledger, the gate, studies, bundles and replay."""
