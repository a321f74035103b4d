"""`policy=hourly`: the baseline that takes the highest net per minute among the nearest listings."""

import numpy as np

from fleet.domain.actions import Action, Wait
from fleet.policies.greedy import GreedySettings
from fleet.policies.offers import Offers
from fleet.policies.policy import Policy, PolicyState


class Hourly(Policy):
    """Acts as `greedy` does, but divides each net by the minutes from now to the end of the haul."""

    Settings = GreedySettings
    may_ask = False

    async def decide(self) -> Action:
        offers = Offers.of(self.view, await self.view.search(k=self.settings.search_size))
        net_per_minute = offers.net_yuan / np.maximum(offers.ended - self.view.minute, 1)
        return offers.best(net_per_minute) or Wait(self.settings.idle_minutes)

    def get_state(self) -> PolicyState:
        return {}
