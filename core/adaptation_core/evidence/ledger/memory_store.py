"""A ledger that lasts only as long as its process, so that tests and benchmarks need no disk."""

from adaptation_core.evidence.ledger.ledger import Ledger, Transaction


class MemoryStore:
    """Keeps the ledger in memory, and marks it as one that cannot remember."""

    def __init__(self, notebook: str = "") -> None:
        self._ledger = Ledger()
        self._ledger.notebook, self._ledger.remembers = notebook, False

    def transact(self, transaction: Transaction) -> Ledger:
        """Append the lines that `transaction` gives."""
        self._ledger.absorb(transaction(self._ledger))
        return self._ledger
