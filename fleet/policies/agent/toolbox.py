"""Runs one driver's tool calls, for `policy=agent` and for the text environment. It uses no planner."""

from collections import deque

import numpy as np

from fleet.domain.actions import Action, Reposition, Take, Wait
from fleet.domain.clock import NEVER
from fleet.domain.hauls import get_loaded_km
from fleet.domain.records import LISTING
from fleet.geo.travel import get_distance_km
from fleet.model.prompts import quote_text
from fleet.policies.agent import tools
from fleet.policies.agent.settings import ToolAgentSettings
from fleet.policies.agent.tools import Tool, ToolError
from fleet.policies.agent_session import format_clock_time
from fleet.policies.driver_memory import DriverMemory
from fleet.policies.offers import Offers
from fleet.policies.view import View
from fleet.preferences.ledger import CONSTRAINT_PRICE_YUAN

MAX_KEPT_NOTES = 4
_MAX_NAME_BYTES = 30
_MAX_LISTING_NOTE_BYTES = 300


class Toolbox:
    """Answers tool calls from the driver's view.

    Attributes:
        kept_notes: The latest texts of `keep_notes`, oldest first.
        loads: The LISTING records that this step's searches have shown. Load number 1 has index 0.
    """

    def __init__(self, view: View, settings: ToolAgentSettings) -> None:
        self._view, self._settings, self._memory = view, settings, DriverMemory(view)
        self.kept_notes: deque[str] = deque(maxlen=MAX_KEPT_NOTES)
        self.loads = np.empty(0, LISTING)

    def start_step(self) -> None:
        """Forget the loads of the previous step."""
        self.loads = np.empty(0, LISTING)

    async def run_tool(self, call: Tool) -> str | Action:
        """Return the text for the model, or the action that ends the step. Raise ToolError if invalid."""
        match call:
            case tools.SearchTool():
                return await self._search_loads(call)
            case tools.InspectTool():
                return self._describe_details(self._find_offer(call.load))
            case tools.ComputeNetTool():
                return self._describe_net(self._find_offer(call.load))
            case tools.KeepNotesTool():
                if call.text not in self.kept_notes:
                    self.kept_notes.append(call.text)
                return "kept"
            case tools.TakeTool():
                offer = self._find_offer(call.load)
                if offer.spare_minutes[0] < 0:
                    raise ToolError(f"load {call.load} can no longer be reached in time")
                return Take(int(offer.listings["row"][0]))
            case tools.WaitTool():
                return Wait(call.minutes)
            case tools.RepositionTool():
                return self._build_reposition(call)
        raise TypeError(f"call={call!r} is not one of the agent's tools")

    async def _search_loads(self, call: tools.SearchTool) -> str:
        view, settings = self._view, self._settings
        if (call.lat is None) != (call.lng is None):
            raise ToolError("give both lat and lng, or neither")
        listings = await view.search(call.lat, call.lng, settings.search_size)
        listings = listings[Offers.of(view, listings).spare_minutes >= 0]
        if call.sort == "fare":
            listings = listings[np.argsort(-listings["price_yuan"], kind="stable")]
        listings = listings[: settings.shown]
        # A load that an earlier search has shown keeps its number.
        self.loads = np.concatenate([self.loads, listings[~np.isin(listings["row"], self.loads["row"])]])
        rows = self.loads["row"].tolist()
        load_numbers = [rows.index(row) + 1 for row in listings["row"].tolist()]
        return "\n".join(map(self._describe_summary, load_numbers)) or "no load that you can haul"

    def _find_offer(self, load_number: int) -> Offers:
        """Return the figures of one load, if it were claimed now."""
        if load_number > len(self.loads):
            hint = f"use 1 to {len(self.loads)}" if len(self.loads) else "search first"
            raise ToolError(f"there is no load {load_number}; {hint}")
        return Offers.of(self._view, self.loads[load_number - 1 : load_number])

    def _describe_summary(self, load_number: int) -> str:
        offer, context = self._find_offer(load_number), self._view.context
        [listing] = offer.listings
        category = quote_text(context.vocabulary.categories[listing["category"]], _MAX_NAME_BYTES)
        haul_km = get_loaded_km(context.travel, listing["road_km"], listing["haul_km"])
        return (
            f"{load_number}: {category}, fare {listing['price_yuan']:.0f}, empty {offer.pickup_km[0]:.0f} km,"
            f" haul {haul_km:.0f} km, free {self._format_time(offer.ended[0])}"
            f"{', has a note' if listing['notes'] else ''}"
        )

    def _describe_details(self, offer: Offers) -> str:
        [listing], vocabulary = offer.listings, self._view.context.vocabulary
        origin, destination = (
            quote_text(vocabulary.places[listing[field]], _MAX_NAME_BYTES)
            for field in ("origin", "destination")
        )
        times = [f"arrive {self._format_time(offer.arrived[0])}"]
        for label, field in (("load from", "opens"), ("load by", "closes"), ("deliver by", "deadline")):
            if self._view.minute <= listing[field] < NEVER:
                times.append(f"{label} {self._format_time(listing[field])}")
        note = vocabulary.notes[listing["notes"]]
        return (
            f"note {quote_text(note, _MAX_LISTING_NOTE_BYTES) if note else 'none'}\n"
            f"from {origin} {listing['pickup_lat']:.2f},{listing['pickup_lng']:.2f}"
            f" to {destination} {listing['drop_lat']:.2f},{listing['drop_lng']:.2f}\n"
            f"{', '.join(times)}, free {self._format_time(offer.ended[0])}"
        )

    def _describe_net(self, offer: Offers) -> str:
        """Price the load by the rules that were parsed from the driver's sentences."""
        view, fare_yuan = self._view, offer.listings["price_yuan"][0]
        self._memory.record_new_steps()
        ledger, fines_yuan = self._memory.ledger, np.zeros(len(view.known))
        if ledger.rules:
            np.add.at(
                fines_yuan, ledger.arrays.rules["preference"], ledger.price_steps(offer.to_steps(view))[0]
            )
        fine_yuan, remarks = 0.0, []
        for number, (preference, amount) in enumerate(zip(view.known, fines_yuan, strict=True), 1):
            if amount >= CONSTRAINT_PRICE_YUAN:
                remarks.append(f"preference {number} forbids it")
            elif amount > 0:
                fine_yuan += amount
                remarks.append(f"preference {number} fines {amount:.0f}")
            elif not preference.reading.rules:
                remarks.append(f"preference {number} is not checked")
        net_yuan, hours = offer.net_yuan[0], (offer.ended[0] - view.minute) / 60
        total = f"fare {fare_yuan:.0f} - cost {fare_yuan - net_yuan:.0f} - fines {fine_yuan:.0f}"
        return "\n".join([f"{total} = net {net_yuan - fine_yuan:.0f} in {hours:.1f} h", *remarks])

    def _build_reposition(self, call: tools.RepositionTool) -> Reposition:
        view, max_km = self._view, self._settings.max_reposition_km
        distance_km = get_distance_km(view.context.travel, view.lat, view.lng, call.lat, call.lng)
        if distance_km > max_km:
            raise ToolError(f"that is {distance_km:.0f} km away; the limit is {max_km:g} km")
        return Reposition(call.lat, call.lng)

    def _format_time(self, minute: int) -> str:
        return format_clock_time(int(minute), self._view.minute)
