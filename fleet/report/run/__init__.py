"""A run's `report.html`, which is built from the run directory alone."""

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from fleet.report.page import write_report
from fleet.report.run.activity import STATE_COLOURS, build_activity_figure, get_hourly_state_shares
from fleet.report.run.driver_packets import encode_driver_packets, list_option_places
from fleet.report.run.freight import summarize_trucks
from fleet.report.run.market import count_pickups_by_cell, summarize_market
from fleet.report.run.market_view import build_market_view
from fleet.report.run.model_usage import summarize_model_usage
from fleet.report.run.overview import build_driver_table, select_drivers, summarize_preferences, summarize_run
from fleet.report.run.packets import PacketTable, encode_packet
from fleet.report.run.routes import build_period_tables, build_route_figure, get_period_days
from fleet.report.run.stored_run import StoredRun
from fleet.storage.run_directory import RunDirectory

MAX_PACKET_BYTES = 9_800_000
"""The limit of all packets together. With 4.7 MB of Plotly and 0.2 MB of markup, a page is under 15 MB."""

_TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
_SCRIPT_NAMES = (
    "packets",
    "formatting",
    "tables",
    "explanation",
    "timeline",
    "roads",
    "map",
    "leg_map",
    "run",
)


def write_run_report(directory: RunDirectory, driver_ids: Sequence[str] = ()) -> None:
    """Write the `report.html` of the finished run in `directory`.

    Args:
        directory: The run's directory.
        driver_ids: The drivers whose timelines take priority if the page cannot hold all of them.

    Raises:
        FleetError: One of `driver_ids` is not in the run.
    """
    run = StoredRun(directory)
    driver_indexes, cells = select_drivers(run, driver_ids), count_pickups_by_cell(run)
    trucks, option_places = summarize_trucks(run), list_option_places(run)
    overview, preferences = summarize_run(run, trucks), summarize_preferences(run)
    state_shares = get_hourly_state_shares(run)
    tables = {"drivers": build_driver_table(run, driver_indexes, trucks), "preferences": preferences.table}
    tables["optionPlaces"] = PacketTable.from_columns({"name": option_places})
    fleet_packet = encode_packet(tables | build_period_tables(run, cells))
    write_report(
        directory,
        _TEMPLATE_DIRECTORY / "run.html",
        title=overview.title,
        summary=run.summary,
        units=run.units,
        has_roads=run.has_table("roads"),
        overview=overview,
        listed_driver_count=len(driver_indexes),
        preferences=preferences,
        state_colours=STATE_COLOURS,
        hourly_state_shares=state_shares,
        activity_figure=build_activity_figure(state_shares),
        cells=cells,
        market=summarize_market(run),
        market_view=build_market_view(run),
        map_figure=build_route_figure(cells),
        period_days=get_period_days(run),
        model_usage=summarize_model_usage(run),
        fleet_packet=fleet_packet,
        driver_packets=encode_driver_packets(
            run, driver_indexes, option_places, MAX_PACKET_BYTES - len(fleet_packet)
        ),
        styles=_read_asset("run.css"),
        scripts=Markup("\n").join(_read_asset(f"{name}.js") for name in _SCRIPT_NAMES),
    )


def _read_asset(file_name: str) -> Markup:
    return Markup((_TEMPLATE_DIRECTORY / file_name).read_text("utf-8"))
