"""A directed road graph, as the readers return it."""

from typing import NamedTuple, Self

import numpy as np


class RoadGraph(NamedTuple):
    """Nodes, and directed links that refer to them by index. A two-way road is two links."""

    lat: np.ndarray
    lng: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    link_km: np.ndarray
    link_minutes: np.ndarray

    def select_nodes(self, nodes: np.ndarray) -> Self:
        """Return the subgraph of `nodes`, which are renumbered in the given order."""
        new_indexes = np.full(len(self.lat), -1, np.int32)
        new_indexes[nodes] = np.arange(len(nodes))
        sources, targets = new_indexes[self.sources], new_indexes[self.targets]
        mask = (sources >= 0) & (targets >= 0)
        links = (column[mask] for column in (sources, targets, self.link_km, self.link_minutes))
        return type(self)(self.lat[nodes], self.lng[nodes], *links)
