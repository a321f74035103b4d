"""The platform's view of a run, from `market_hours`: unserved listings, and prices and fill over time."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleet.report.page import LOSS_COLOUR, MUTED_COLOUR, PALETTE, PlotlyJson, escape_plot_text
from fleet.report.run.stored_run import StoredRun

MAX_ZONES, MAX_TIME_POINTS, MAX_TICK_CHARACTERS = 12, 200, 22
_TABLE = "market_hours"
_INTERVAL_HOURS = (1, 2, 3, 4, 6, 12)
_MIN_INTERVAL_LISTINGS = 20
_HOUR_AXIS = {"dtick": 3, "ticksuffix": ":00", "range": [0, 24], "ticks": "outside", "showgrid": False}
_REASON_STYLES = {
    "no_truck_in_reach": ("no truck in reach", PALETTE[3]),
    "never_seen": ("never seen", PALETTE[4]),
    "passed_over": ("passed over", PALETTE[0]),
    "refused": ("refused", PALETTE[1]),
    "not_taken": ("not taken", PALETTE[6]),
    "missed_window": ("missed window", PALETTE[5]),
    "cancelled": ("cancelled", PALETTE[7]),
    "open_at_end": ("open at the end", MUTED_COLOUR),
}
"""The label and the colour of each column that counts a reason."""


class UnservedZone(NamedTuple):
    """A pickup zone's totals over the whole run."""

    name: str
    listing_count: int
    unserved_count: int
    reason_counts: list[int]
    """In the order of `MarketView.reason_labels`."""


@dataclass(frozen=True)
class MarketView:
    """The figures of the market view. `zones` are those with the most unserved listings."""

    reason_labels: list[str]
    zones: list[UnservedZone]
    reason_figure: PlotlyJson
    zone_figure: PlotlyJson
    price_figure: PlotlyJson
    fill_figure: PlotlyJson
    interval_hours: int


def build_market_view(run: StoredRun) -> MarketView | None:
    """Return the view, or None if the run has no listings or, as in release 0.1.0, no `market_hours`."""
    if not run.has_table(_TABLE) or not run.get_column(_TABLE, "listings").any():
        return None
    hours, zones, listings = run.get_columns(_TABLE, "hour", "zone", "listings")
    zone_count, bins = int(zones.max()) + 1, zones * 24 + hours % 24
    reasons = [name for name in _REASON_STYLES if run.get_column(_TABLE, name).any()]
    counts = np.zeros((len(reasons), zone_count, 24), int)
    for index, reason in enumerate(reasons):
        counts[index] = np.bincount(bins, run.get_column(_TABLE, reason), zone_count * 24).reshape(-1, 24)
    unserved_counts, listing_counts = counts.sum((0, 2)), np.bincount(zones, listings)
    top_zones = np.argsort(-unserved_counts, kind="stable")[
        : min(MAX_ZONES, np.count_nonzero(unserved_counts))
    ]
    names = [_get_zone_name(run, int(np.argmax(zones == zone))) for zone in top_zones]
    labels, interval_hours = [_REASON_STYLES[reason][0] for reason in reasons], _choose_interval_hours(run)
    price_figure, fill_figure = _build_time_figures(run, interval_hours)
    return MarketView(
        reason_labels=labels,
        zones=[
            UnservedZone(
                name, int(listing_counts[zone]), unserved_counts[zone], counts[:, zone].sum(1).tolist()
            )
            for name, zone in zip(names, top_zones, strict=True)
        ],
        reason_figure=_build_reason_figure(reasons, counts.sum(1)),
        zone_figure=_build_zone_figure(names, labels, counts[:, top_zones]),
        price_figure=price_figure,
        fill_figure=fill_figure,
        interval_hours=interval_hours,
    )


def _get_zone_name(run: StoredRun, row_index: int) -> str:
    [row] = run.read_table(_TABLE).slice(row_index, 1).to_pylist()
    return str(row["place"] or f"{row['lat']:.2f}°, {row['lng']:.2f}°")


def _choose_interval_hours(run: StoredRun) -> int:
    """Return the shortest divisor or multiple of a day that gives few enough points, with enough listings."""
    max_points = min(MAX_TIME_POINTS, run.get_column(_TABLE, "listings").sum() / _MIN_INTERVAL_LISTINGS)
    fitting_hours = (hours for hours in _INTERVAL_HOURS if run.days * 24 / hours <= max_points)
    return next(fitting_hours, 24 * math.ceil(run.days / MAX_TIME_POINTS))


def _build_reason_figure(reasons: list[str], counts: np.ndarray) -> PlotlyJson:
    """Return stacked bars of `counts`, which is indexed by reason and by hour of the day."""
    bars = [
        {
            "type": "bar",
            "name": label,
            "x": np.arange(24) + 0.5,
            "y": hourly_counts,
            "marker": {"color": colour},
            "hovertemplate": f"%{{y:,}} {label}<extra></extra>",
        }
        for (label, colour), hourly_counts in zip(
            map(_REASON_STYLES.__getitem__, reasons), counts, strict=True
        )
    ]
    layout = {"barmode": "stack", "bargap": 0.06, "showlegend": True, "legend": {"traceorder": "normal"}}
    return {"data": bars, "layout": layout | {"xaxis": _HOUR_AXIS}}


def _build_zone_figure(names: list[str], labels: list[str], counts: np.ndarray) -> PlotlyJson:
    """Return a heat map of `counts`, which is indexed by reason, by zone and by hour of the day."""

    def format_cell(zone: int, hour: int) -> str:
        pairs = zip(labels, counts[:, zone, hour], strict=True)
        lines = [f"{count:,} {label}" for label, count in pairs if count] or ["none unserved"]
        return "<br>".join([f"{escape_plot_text(names[zone][:60])}, {hour:02}:00", *lines])

    heat_map = {
        "type": "heatmap",
        "x": np.arange(24) + 0.5,
        "z": counts.sum(0),
        "zmin": 0,
        "hovertext": [[format_cell(zone, hour) for hour in range(24)] for zone in range(len(names))],
        "hoverinfo": "text",
        "colorscale": [[0, "#f5f7fa"], [1, LOSS_COLOUR]],
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "xgap": 1,
        "ygap": 1,
    }
    y_axis = {
        "tickvals": list(range(len(names))),
        "ticktext": [escape_plot_text(name[:MAX_TICK_CHARACTERS]) for name in names],
        "tickfont": {"size": 11},
        "autorange": "reversed",
        "showgrid": False,
        "zeroline": False,
    }
    return {"data": [heat_map], "layout": {"xaxis": _HOUR_AXIS | {"zeroline": False}, "yaxis": y_axis}}


def _build_time_figures(run: StoredRun, interval_hours: int) -> tuple[PlotlyJson, PlotlyJson]:
    """Return the figures of mean prices and of the fill rate, by the interval of posting."""
    intervals, count = (
        run.get_column(_TABLE, "hour") // interval_hours,
        math.ceil(run.days * 24 / interval_hours),
    )
    starts = np.datetime64(run.summary["start"], "m") + np.arange(count) * interval_hours * 60
    listings, hauled, list_prices, posted_prices = (
        np.bincount(intervals, run.get_column(_TABLE, name), count)
        for name in ("listings", "hauled", "list_price_yuan", "posted_price_yuan")
    )

    def build_mean_trace(name: str, totals: np.ndarray, colour: str, decimals: int) -> PlotlyJson:
        means = (totals / np.where(listings, listings, np.nan)).round(decimals)
        style = {"mode": "lines+markers", "line": {"color": colour, "width": 1.5}, "marker": {"size": 4}}
        return {"name": name, "x": np.datetime_as_string(starts), "y": means, **style}

    def build_figure(traces: list[PlotlyJson], y_axis: PlotlyJson) -> PlotlyJson:
        x_axis = {"type": "date", "hoverformat": "%b %-d %H:%M"}
        layout = {"xaxis": x_axis, "yaxis": y_axis | {"rangemode": "tozero"}, "hovermode": "x unified"}
        return {"data": traces, "layout": layout | {"showlegend": True}}

    price_traces = [build_mean_trace("list price", list_prices, PALETTE[0], 2)]
    if not np.array_equal(list_prices, posted_prices):
        price_traces.append(build_mean_trace("posted price", posted_prices, PALETTE[1], 2))
    price_axis = {"title": {"text": run.units.currency_name}, "hoverformat": f",.{run.units.money_decimals}f"}
    fill_trace = build_mean_trace("share hauled", hauled, PALETTE[2], 5)
    return build_figure(price_traces, price_axis), build_figure([fill_trace], {"tickformat": ".3~p"})
