"""The order in which a driver group resumes its drivers and sends their batches."""

import asyncio

import numpy as np

from fleet.domain.records import LISTING
from fleet.domain.regulation import RESTED
from fleet.engine.driver_group import DriverGroup
from fleet.engine.driver_state import NO_LISTING
from fleet.engine.watchdog import StepWatchdog
from fleet.market.requests import AcceptedClaim, ClaimRequest, ClaimResponse, SearchRequest
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario


def test_drivers_with_accepted_claims_resume_after_the_urgent_batch(tmp_path):
    (policy_path := tmp_path / "eager.py").write_text(
        "from sims.api import Policy, Take\n"
        "class Eager(Policy):\n"
        "    async def decide(self):\n"
        "        await self.view.search()\n"
        "        return Take(0)\n"
    )
    options = {"days": 1, "cargo": {"per_day": 50}, "drivers": {"count": 3}}
    scenario = Scenario.validate_input(options | {"policy": {"name": str(policy_path)}})
    inputs, batches = RunInputs.from_scenario(scenario), asyncio.Queue()
    spec = inputs.build_spec(scenario, inputs.parse_preferences(scenario))
    group = DriverGroup(spec, batches.put_nowait, [], None, None, StepWatchdog())

    async def receive_senders():
        messages = await batches.get()
        senders = [item.driver_index for item in messages if isinstance(item, SearchRequest | ClaimRequest)]
        return senders or await receive_senders()

    async def exchange_batches():
        task = asyncio.create_task(group.run())
        assert await receive_senders() == [0, 1, 2]
        group.deliver_responses([(index, np.zeros(0, LISTING)) for index in range(3)])
        assert await receive_senders() == [0, 1, 2]
        accepted = ClaimResponse(0, AcceptedClaim(NO_LISTING, 0.0, True, 10, 600, RESTED))
        group.deliver_responses([(0, accepted), (1, ClaimResponse(1, None)), (2, accepted)])
        assert await receive_senders() == [1]
        assert await receive_senders() == [0, 2]
        task.cancel()

    asyncio.run(exchange_batches())
