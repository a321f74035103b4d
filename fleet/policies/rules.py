"""The `rules` policy: a greedy baseline that rejects every order that would be fined."""

import numpy as np

from fleet.domain.actions import Action, Wait
from fleet.domain.records import STEP
from fleet.policies.driver_memory import DriverMemory
from fleet.policies.greedy import GreedySettings
from fleet.policies.offers import Offers
from fleet.policies.policy import Policy, PolicyState
from fleet.policies.view import View
from fleet.preferences.ledger import compile_ledger


class Rules(Policy):
    """Takes the listing with the highest net among those that add no fine. It plans no further ahead."""

    Settings = GreedySettings
    may_ask = False

    def __init__(self, settings: GreedySettings, view: View) -> None:
        super().__init__(settings, view)
        self._memory = DriverMemory(view)

    @classmethod
    def prepare(cls, settings: GreedySettings) -> None:
        compile_ledger()

    async def decide(self) -> Action:
        self._memory.record_new_steps()
        offers = Offers.of(self.view, await self.view.search(k=self.settings.search_size))
        ledger, steps = self._memory.ledger, offers.to_steps(self.view)
        # A fine that an equally long wait would also incur, such as a quota's, does not block an order.
        is_blocked = (ledger.price_steps(steps) > ledger.price_steps(_to_waits(steps))).any(axis=1)
        return offers.best(np.where(is_blocked, 0, offers.net_yuan)) or Wait(self.settings.idle_minutes)

    def get_state(self) -> PolicyState:
        return {}  # the ledger is rebuilt from the log


def _to_waits(steps: np.ndarray) -> np.ndarray:
    """Return, for each of `steps`, a wait at its start position that lasts as long."""
    waits = np.zeros(len(steps), STEP)
    for name in ("began", "acted", "ended", "from_lat", "from_lng"):
        waits[name] = steps[name]
    waits["to_lat"], waits["to_lng"] = steps["from_lat"], steps["from_lng"]
    return waits
