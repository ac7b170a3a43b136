"""A ledger that lasts only as long as its process, so that tests and benchmarks need no disk."""

from adaptation_core.evidence.ledger.ledger import Ledger, Plan


class MemoryStore:
    """Keeps the ledger in memory, and marks it as one that cannot remember."""

    def __init__(self, notebook: str = "") -> None:
        self._ledger = Ledger()
        self._ledger.notebook, self._ledger.remembers = notebook, False

    def transact(self, plan: Plan) -> Ledger:
        """Append the lines that `plan` gives."""
        self._ledger.absorb(plan(self._ledger))
        return self._ledger
