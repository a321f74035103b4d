"""A sample contest agent.

Like real entries, it uses module globals, unseeded random numbers, set order, prints and a scratch file.
"""

import random
from pathlib import Path

from agent.margins import estimate_margin
from simkit.ports import SimulationApiPort

claimed_ids = set()


class ModelDecisionService:
    """The class that the contest's kit instantiates for an agent."""

    def __init__(self, api: SimulationApiPort) -> None:
        self.api = api

    def decide(self, driver_id):
        """Move after a failed claim. Otherwise claim one of the three best listings, or sometimes wait."""
        status = self.api.get_driver_status(driver_id)
        Path(__file__).with_name("state.txt").write_text(status["simulation_wall_time"])
        print("deciding")
        lat, lng = status["current_lat"], status["current_lng"]
        items = self.api.query_cargo(driver_id=driver_id, latitude=lat, longitude=lng, k=20)["items"]
        history = self.api.query_decision_history(driver_id, 1)["records"]
        if history and history[0]["result"].get("accepted") is False:
            target = {"latitude": round(lat + random.uniform(-0.1, 0.1), 2), "longitude": round(lng, 2)}
            return {"action": "reposition", "params": target}
        best_ids = {
            item["cargo"]["cargo_id"] for item in sorted(items, key=estimate_margin)[-3:]
        } - claimed_ids
        if not best_ids or random.random() < 0.2:
            return {"action": "wait", "params": {"duration_minutes": random.randint(10, 90)}}
        claimed_ids.add(cargo_id := best_ids.pop())
        return {"action": "take_order", "params": {"cargo_id": cargo_id}}
