"""New ledgers for each episode, copied from ones that are built once."""

from collections.abc import Sequence

from fleet.domain.run_context import RunContext
from fleet.preferences.ledger import Ledger
from fleet.preferences.rule_sets import RuleSet


class LedgerCache:
    """Creates the ledgers of one scenario."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        # Hashing rules is slow, so the key is their identity. Each entry keeps its rule sets alive.
        self._entries: dict[tuple[int, ...], tuple[Ledger, Sequence[RuleSet]]] = {}

    def create_ledger(self, rule_sets: Sequence[RuleSet]) -> Ledger:
        """Return a ledger of `rule_sets` that has recorded no step."""
        if (key := tuple(map(id, rule_sets))) not in self._entries:
            context = self._context
            ledger = Ledger(rule_sets, context.clock, context.vocabulary, context.rows_by_cargo_id)
            self._entries[key] = ledger, tuple(rule_sets)
        return self._entries[key][0].copy()
