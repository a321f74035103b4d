"""Generates an invented city. It lies over Guangzhou, so that it has addresses and generated cargo."""

import numpy as np
import pyarrow as pa
import yaml

from fleet.geo.coordinates import KM_PER_DEGREE
from fleet.siting.vocabulary import WORDS_DIRECTORY

CLUSTERS_PER_QUARTER = 14
QUARTER_SPACING_METRES = 3400


def generate_sample_city(place_count: int = 6000, seed: int = 0) -> pa.Table:
    """Return a table of the named stations and of `place_count` places in clusters around stations.

    Each quarter has a station and a land use, which sets the mix of categories in most of its clusters.
    A larger city has more quarters at the same density. words/sample-city.yaml has the parameters.
    """
    config = yaml.safe_load((WORDS_DIRECTORY / "sample-city.yaml").read_bytes())
    rng, trades, quarters = np.random.default_rng(seed), config["trades"], config["quarters"]
    land_use_by_station = {name: use for use, names in enumerate(quarters.values()) for name in names}
    station_count = len(land_use_by_station)
    quarter_count = max(station_count, place_count // 240)
    grid_size = int(np.ceil(np.sqrt(quarter_count)))
    grid_indexes = rng.permutation(grid_size**2)[:quarter_count]
    grid_points = np.column_stack(np.divmod(grid_indexes, grid_size)) - (grid_size - 1) / 2
    station_points = (grid_points + rng.normal(0, 0.22, grid_points.shape)) * QUARTER_SPACING_METRES

    cluster_quarters = np.repeat(np.arange(quarter_count), CLUSTERS_PER_QUARTER)
    cluster_count = len(cluster_quarters)
    cluster_points = station_points[cluster_quarters] + rng.normal(0, 650, (cluster_count, 2))
    land_uses = np.array(list(land_use_by_station.values()))[cluster_quarters % station_count]
    land_uses = np.where(rng.random(cluster_count) < 0.4, rng.integers(4, size=cluster_count), land_uses)
    cluster_weights = rng.gamma(1.5, size=cluster_count)
    clusters = rng.choice(cluster_count, place_count, p=cluster_weights / cluster_weights.sum())

    cumulative_shares = np.array([trade["share"] for trade in trades.values()]).T.cumsum(axis=1)
    thresholds = (cumulative_shares / cumulative_shares[:, -1:])[land_uses[clusters]]
    trade_codes = (rng.random((place_count, 1)) > thresholds).sum(axis=1)
    spread_metres = np.array([trade["spread_m"] for trade in trades.values()])[trade_codes, None]
    place_points = cluster_points[clusters] + rng.normal(0, spread_metres, (place_count, 2))
    brands = np.full(place_count, "", object)
    for code, trade in enumerate(trades.values()):
        chain_shares, is_trade = trade.get("chains", {}), trade_codes == code
        probabilities = [*chain_shares.values(), max(1 - sum(chain_shares.values()), 0)]
        brands[is_trade] = rng.choice([*chain_shares, ""], is_trade.sum(), p=probabilities)

    north_metres, east_metres = np.vstack([station_points[:station_count], place_points]).T
    lat = config["centre"][0] + north_metres / 1000 / KM_PER_DEGREE
    lng = config["centre"][1] + east_metres / 1000 / KM_PER_DEGREE / np.cos(np.radians(lat))
    text_columns = {
        "name": [*land_use_by_station, *brands],
        "category": ["station"] * station_count + np.array(list(trades))[trade_codes].tolist(),
        "brand": [""] * station_count + brands.tolist(),
    }
    return pa.table({**text_columns, "lat": lat.round(6), "lng": lng.round(6)})
