"""A shared market's state in a memory-mapped file, for driver groups that run on the server's machine."""

import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np

from fleet.engine.spec import SimulationSpec
from fleet.market.state import MarketState

_KEYS_PER_CACHE_LINE = 8


def can_map_market(spec: SimulationSpec) -> bool:
    """Return whether driver groups can serve their own requests from a `MappedMarket`.

    A model's answer must reach the journal before any claim that depends on it. A platform has state that is
    not mapped, and searches with a lag would race on `first_seen_minutes`. A group writes a claim and then
    raises its bound, and only x86 guarantees that other cores see two writes in that order.
    """
    world = spec.context.world
    needs_server = spec.uses_model or spec.market_plan.needs_platform or world.refresh_minutes > 0
    return world.is_shared and not needs_server and platform.machine() == "x86_64"


class MappedMarket:
    """Maps the file that `create_file` wrote. Unpickling an instance maps the same file again.

    Attributes:
        state: The market's state, whose `claim_keys` and `first_seen_minutes` are in the file.
        group_bounds: By group index, the lowest event key at which one of its drivers could still claim.
        last_claim_keys: By driver index, the event key of its latest claim since it started, or -1.
        has_recorded_failure: By driver index, whether the server has added its failure to the journal.
    """

    def __init__(self, path: Path, layout: np.dtype) -> None:
        self._path, self._layout = path, layout
        content = np.asarray(np.memmap(path, layout, "r+", shape=()))
        self.state = MarketState(content["claim_keys"], content["first_seen_minutes"])
        self.group_bounds = content["group_bounds"].reshape(-1).data[::_KEYS_PER_CACHE_LINE]
        self.last_claim_keys = content["last_claim_keys"]
        self.has_recorded_failure = content["has_recorded_failure"]

    def __reduce__(self) -> tuple[type[Self], tuple[Path, np.dtype]]:
        return type(self), (self._path, self._layout)

    @classmethod
    def create_file(cls, path: Path, listing_count: int, driver_count: int, group_count: int) -> Self:
        """Write the state before any request to `path`, and map it."""
        layout = np.dtype(
            [
                ("group_bounds", "i8", (group_count, _KEYS_PER_CACHE_LINE)),
                ("claim_keys", "i8", (listing_count,)),
                ("last_claim_keys", "i8", (driver_count,)),
                ("first_seen_minutes", "i4", (listing_count,)),
                ("has_recorded_failure", "?", (driver_count,)),
            ]
        )
        path.write_bytes(bytes(layout.itemsize))  # with a sparse file, a full disk would raise SIGBUS later
        market = cls(path, layout)
        market.restore_state(MarketState.from_listing_count(listing_count).to_arrays())
        market.last_claim_keys[:] = -1
        return market

    def restore_state(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Continue from the result of `MarketState.to_arrays`. Call this before any group starts."""
        self.state.claim_keys[:] = arrays["claim_keys"]
        self.state.first_seen_minutes[:] = arrays["first_seen_minutes"]
