"""`policy=greedy`: the baseline, which takes the highest net among the nearest listings."""

from pydantic import Field

from fleet.domain.actions import DEFAULT_SEARCH_SIZE, MAX_SEARCH_SIZE, Action, Wait
from fleet.policies.offers import Offers
from fleet.policies.policy import Policy, PolicyState, Settings


class GreedySettings(Settings):
    search_size: int = Field(DEFAULT_SEARCH_SIZE, ge=1, le=MAX_SEARCH_SIZE)
    """The number of listings that a search requests."""
    idle_minutes: int = Field(30, ge=1)
    """The wait after a search that finds no profitable listing."""


class Greedy(Policy):
    """Searches once at the truck's position in each step, and ignores preferences."""

    Settings = GreedySettings
    may_ask = False

    async def decide(self) -> Action:
        listings = await self.view.search(k=self.settings.search_size)
        if not len(listings):
            return Wait(self.settings.idle_minutes)
        offers = Offers.of(self.view, listings)
        return offers.best(offers.net_yuan) or Wait(self.settings.idle_minutes)

    def get_state(self) -> PolicyState:
        return {}
