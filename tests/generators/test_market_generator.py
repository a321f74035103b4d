"""The market generator, and the fitting of its regions."""

from datetime import date

import numpy as np
import pytest
import yaml

from fleet.core.errors import FleetError
from fleet.domain.cargo import CARGO_SCHEMA
from fleet.domain.clock import DAY_MINUTES, NEVER
from fleet.generators.fitting import fit_region
from fleet.geo.coordinates import get_haversine_km
from fleet.io.options import CargoSettings
from fleet.io.region_files import load_region, write_region
from fleet.io.sources import load_cargo


def generate_market(days=3, seed=0, start=None, **settings):
    return load_cargo(CargoSettings(**settings), start, days, seed)


def summarize_distribution(values):
    """Return the 25th, 50th, 75th and 90th percentiles, and the mean."""
    return [*np.percentile(values, [25, 50, 75, 90]), values.mean()]


def extract_fitted_quantities(listings):
    """Return an array for each quantity whose distribution a fitted region should reproduce."""
    with_window = listings[listings["closes"] < NEVER]
    return (
        *(listings[field] for field in ("price_yuan", "haul_minutes", "haul_km", "pickup_lat", "drop_lng")),
        listings["removed"] - listings["created"],
        listings["created"] % DAY_MINUTES,
        with_window["closes"] - with_window["created"],
    )


def test_guangdong_matches_real_market_statistics():
    cargo = generate_market()
    assert cargo.table.schema == CARGO_SCHEMA
    assert len(cargo.listings) == round(500_000 / 31 * 3)
    real_statistics = {
        "price_yuan": [212, 325, 529, 860, 431],
        "haul_minutes": [348, 441, 576, 823, 495],
        "haul_km": [38, 71, 133, 270, 107],
    }
    for field, expected in real_statistics.items():
        assert summarize_distribution(cargo.listings[field]) == pytest.approx(expected, rel=0.06)


def test_seed_determines_market_and_longer_run_extends_it():
    two_day_table = generate_market(2, per_day=500).table
    assert generate_market(5, per_day=500).table.slice(0, len(two_day_table)).equals(two_day_table)
    assert not generate_market(2, seed=1, per_day=500).table.equals(two_day_table)


def test_market_follows_start_region_and_volume_options():
    cargo = generate_market(7, start=date(2028, 2, 26), region="yangtze", per_day=300)
    assert len(cargo.listings) == 2100
    assert np.unique(cargo.listings["created"] // DAY_MINUTES).tolist() == list(range(7))
    assert 27 < cargo.listings["pickup_lat"].min() < cargo.listings["pickup_lat"].max() < 35.5


def test_hot_spot_receives_its_share_of_pickups():
    hot_spot = {"lat": 21.5, "lng": 111.0, "share": 0.3, "radius_km": 4}
    listings = generate_market(per_day=3000, hot_spots=[hot_spot]).listings
    distances_km = get_haversine_km(listings["pickup_lat"], listings["pickup_lng"], 21.5, 111.0)
    assert (distances_km < 8).mean() == pytest.approx(0.3, abs=0.02)


def test_generator_rejects_too_many_listings_and_unknown_region():
    with pytest.raises(FleetError, match="limit of 20,000,000 listings"):
        generate_market(1000, per_day=1e6)
    with pytest.raises(FleetError, match="did you mean yangtze"):
        generate_market(region="yangzte")


def test_fitted_region_reproduces_source_distributions(tmp_path):
    source = generate_market(14, region="yangtze", per_day=3000)
    write_region(fit_region(source), str(tmp_path / "fitted.yaml"))
    fitted = generate_market(14, seed=9, region=str(tmp_path / "fitted.yaml"))
    pairs = zip(*(extract_fitted_quantities(cargo.listings) for cargo in (fitted, source)), strict=True)
    for actual, expected in pairs:
        assert summarize_distribution(actual) == pytest.approx(summarize_distribution(expected), rel=0.06)
    fitted_daily_counts = np.bincount(fitted.listings["created"] // DAY_MINUTES)
    source_daily_counts = np.bincount(source.listings["created"] // DAY_MINUTES)
    assert fitted_daily_counts == pytest.approx(source_daily_counts, rel=0.01)


def test_fit_region_accepts_small_file(tmp_path):
    write_region(fit_region(generate_market(1, per_day=40)), str(tmp_path / "small.yaml"))
    assert len(generate_market(10, region=str(tmp_path / "small.yaml")).listings) == 400


def test_region_file_has_keys_of_format_version_1(tmp_path):
    write_region(load_region("guangdong"), str(tmp_path / "region.yaml"))
    document = yaml.safe_load((tmp_path / "region.yaml").read_bytes())
    assert " ".join(document) == (
        "version per_day by_hour by_weekday decay decimals fare_yuan fare_factor haul_minutes haul_factor"
        " listed_minutes windows trucks categories places"
    )
    assert " ".join(document["windows"]) == "absent minutes morning_by_hour morning_hours lead_hours"
    assert " ".join(document["categories"][0]) == "name listings haul_km"
    assert " ".join(document["places"][0]) == "name lat lng spread_km pickups drops mean_yuan"
