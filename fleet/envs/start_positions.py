"""Random start positions, which make episodes on the same market differ."""

import numpy as np

from fleet.geo.coordinates import get_haversine_km
from fleet.preferences.drivers import Driver

_SAMPLE_SIZE = 20_000
_NEARBY_SHARE = 0.05
_MIN_POSITION_COUNT = 20


class StartPositions:
    """Draws from the pickups nearest to a driver's own start, as its preferences refer to that area."""

    def __init__(self, listings: np.ndarray) -> None:
        sample = listings[:: len(listings) // _SAMPLE_SIZE + 1]
        self._lat, self._lng = np.unique([sample["pickup_lat"], sample["pickup_lng"]], axis=1)
        self._nearby_count = max(round(len(self._lat) * _NEARBY_SHARE), _MIN_POSITION_COUNT)
        self._indexes_by_driver_id: dict[str, np.ndarray] = {}

    def relocate_driver(self, driver: Driver, rng: np.random.Generator) -> Driver:
        """Return `driver` with a random start position."""
        if (indexes := self._indexes_by_driver_id.get(driver.driver_id)) is None:
            km = get_haversine_km(driver.current_lat, driver.current_lng, self._lat, self._lng)
            indexes = km.argsort(kind="stable")[: self._nearby_count].astype(np.int32)
            self._indexes_by_driver_id[driver.driver_id] = indexes
        index = indexes[rng.integers(len(indexes))]
        position = {"current_lat": self._lat[index].item(), "current_lng": self._lng[index].item()}
        return driver.model_copy(update=position)
