"""The report's map, and the listings and hauls that it shows for each period of its slider."""

import math

import numpy as np

from fleet.domain.clock import DAY_MINUTES
from fleet.report.map import LineLayer, PointLayer, build_map_figure
from fleet.report.page import PlotlyJson
from fleet.report.run.activity import STATE_COLOURS
from fleet.report.run.market import PickupCells
from fleet.report.run.packets import PacketTable
from fleet.report.run.stored_run import StoredRun

MAX_PERIODS, MAX_HAULS_PER_PERIOD = 100, 250
_COORDINATE_COLUMNS = ("pickup_lat", "pickup_lng", "drop_lat", "drop_lng")


def get_period_days(run: StoredRun) -> int:
    """Return the number of days that one position of the slider covers."""
    return math.ceil(run.days / MAX_PERIODS)


def build_route_figure(cells: PickupCells) -> PlotlyJson:
    """Return the map without its routes. map.js fills in the layers, which it identifies by their order."""
    lat, lng = cells.lat[cells.hot_spot_indexes], cells.lng[cells.hot_spot_indexes]
    ranks = [str(index + 1) for index in range(len(lat))]
    layers: list[PointLayer | LineLayer] = [
        PointLayer("new listings", cells.lat, cells.lng, colour="#d1495b", opacity=0.35),
        LineLayer("the fleet's hauls", [], [], colour="rgba(93,104,119,.2)", width=1),
        LineLayer("driver, empty", [], [], colour=STATE_COLOURS["empty"], width=1.6, is_dotted=True),
        LineLayer("driver, hauling", [], [], colour=STATE_COLOURS["hauling"], width=1.6),
        PointLayer("hot spots", lat, lng, captions=ranks, size=17, colour="#1c2430"),
    ]
    # The viewport covers 99% of the listings, so that a few distant pickups do not zoom the map out.
    focus_count = np.searchsorted(np.cumsum(cells.listing_counts), 0.99 * cells.listing_counts.sum()) + 1
    return build_map_figure(layers, focus=[PointLayer("", cells.lat[:focus_count], cells.lng[:focus_count])])


def build_period_tables(run: StoredRun, cells: PickupCells) -> dict[str, PacketTable]:
    """Return the tables from which map.js draws each period.

    `listings` has a row for each period and cell, in that order. `periods` counts each period's hauls, and
    `hauls` has an even sample of at most MAX_HAULS_PER_PERIOD of them. A run on roads also has `roads`.
    """
    period_days, cell_count = get_period_days(run), len(cells.place_names)
    period_count, is_on_map = math.ceil(run.days / period_days), cells.rank_by_market_row < cell_count
    day_indexes, listings = run.get_columns("market", "day", "listings")
    bin_indexes = day_indexes // period_days * cell_count + cells.rank_by_market_row
    listing_counts = np.bincount(bin_indexes[is_on_map], listings[is_on_map], period_count * cell_count)

    periods = np.minimum(run.get_column("orders", "loaded") // (period_days * DAY_MINUTES), period_count - 1)
    haul_counts = np.bincount(periods, minlength=period_count)
    rows_by_period = np.split(np.argsort(periods, kind="stable"), np.cumsum(haul_counts)[:-1])
    samples = [rows[:: math.ceil(len(rows) / MAX_HAULS_PER_PERIOD) or 1] for rows in rows_by_period]
    sample = np.concatenate(samples)
    coordinates = {name: run.get_column("orders", name)[sample] for name in _COORDINATE_COLUMNS}
    return {
        "cells": PacketTable.from_columns({"place_name": cells.place_names}),
        "hotSpots": PacketTable.from_columns({"cell": np.array(cells.hot_spot_indexes, np.int32)}),
        "listings": PacketTable.from_columns({"count": listing_counts.astype(np.int32)}),
        "periods": PacketTable.from_columns({"haul_count": haul_counts}),
        "hauls": PacketTable.from_columns({"period": periods[sample]} | coordinates),
        **({"roads": _build_road_table(run)} if run.has_table("roads") else {}),
    }


def _build_road_table(run: StoredRun) -> PacketTable:
    """Return the links for roads.js, in millionths of a degree, as a packet rounds `lat` to about 100 m."""
    columns = {
        f"{end}_{axis}": np.rint(run.get_column("roads", f"{end}_{name}") * 1e6).astype(np.int32)
        for end in ("from", "to")
        for axis, name in (("y", "lat"), ("x", "lng"))
    }
    if "minutes" in run.read_table("roads").column_names:
        columns["seconds"] = run.get_column("roads", "minutes") * 60
    return PacketTable.from_columns(columns)
