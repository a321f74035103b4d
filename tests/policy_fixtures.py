"""Policies that exercise the engine."""

import asyncio
import random

from fleet.domain.actions import Reposition, Take, Wait
from fleet.policies.policy import Policy, Settings

SCRIPTED = "tests.policy_fixtures:ScriptedPolicy"
RANDOM = "tests.policy_fixtures:RandomPolicy"
ACTION_CLASSES = {"wait": Wait, "take": Take, "move": Reposition}


class ScriptedPolicy(Policy):
    """Follows `steps`, each of which is (search count, action name, *arguments), and then waits."""

    class Settings(Settings):
        steps: tuple[tuple, ...] = ()

    def __init__(self, settings, view):
        super().__init__(settings, view)
        self.remaining_steps = iter(settings.steps)

    async def decide(self):
        search_count, action_name, *arguments = next(self.remaining_steps, (0, "wait", 100_000))
        for _ in range(search_count):
            self.view.tally("listings seen", len(await self.view.search()))
        return ACTION_CLASSES[action_name](*arguments)


class RandomPolicy(Policy):
    """Draws searches and actions from its seeded stream."""

    class Settings(Settings):
        add_random_delay: bool = False
        """Yield to the event loop an unseeded number of times, which changes the order of requests."""

    async def decide(self):
        rng, rows = self.view.rng("erratic"), []
        for _ in range(rng.choice([0, 1, 1, 1, 2, 10])):
            rows = (await self.view.search(k=int(rng.integers(1, 15))))["row"].tolist() or rows
            for _ in range(random.randrange(4) * self.settings.add_random_delay):
                await asyncio.sleep(0)
        if rows and rng.random() < 0.7:
            return Take(rows[0], tuple(rows[1 : rng.integers(1, 4)]))
        if rng.random() < 0.3:
            return Reposition(23 + rng.integers(-2, 3) / 10, 113 + rng.integers(-2, 3) / 10)
        minutes = rng.choice([1, 10, 30, 60, 240, 600, 2000], p=[0.1, 0.2, 0.2, 0.2, 0.15, 0.12, 0.03])
        return Wait(int(minutes))
