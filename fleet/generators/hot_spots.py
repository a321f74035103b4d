"""Applying the `cargo.per_day` and `cargo.hot_spots` options to a region."""

from collections.abc import Sequence

from fleet.generators.region import HotSpot, MarketRegion, RegionPlace
from fleet.geo.coordinates import get_haversine_km


def customize_region(
    region: MarketRegion, per_day: float | None, hot_spots: Sequence[HotSpot]
) -> MarketRegion:
    """Return a copy of `region` with the volume `per_day`, if it is set, and a place for each hot spot."""
    remaining_share = 1 - sum(hot_spot.share for hot_spot in hot_spots)
    total_pickups = sum(place.pickups for place in region.places) / remaining_share
    places = (*region.places, *(_build_place(region, hot_spot, total_pickups) for hot_spot in hot_spots))
    return region.model_copy(update={"per_day": per_day or region.per_day, "places": places})


def _build_place(region: MarketRegion, hot_spot: HotSpot, total_pickups: float) -> RegionPlace:
    lat, lng, pickups = hot_spot.lat, hot_spot.lng, total_pickups * hot_spot.share
    nearest_place = min(region.places, key=lambda place: get_haversine_km(lat, lng, place.lat, place.lng))
    name, spread_km = hot_spot.name or nearest_place.name, hot_spot.radius_km / 2
    return RegionPlace(name=name, lat=lat, lng=lng, spread_km=spread_km, pickups=pickups, drops=0)
