"""The figures of a run that sweeps compare and tune, and how each is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator

from fleet.core.errors import suggest_names

DEFAULT_CURRENCY = "CNY"
"""The currency of a run or a comparison that stores none."""


@dataclass(frozen=True)
class Metric:
    """One figure of `summary.json`."""

    title: str
    unit: Literal["money", "share", "minutes", "count", "index"]
    is_minimized: bool = False
    """Whether a lower value is usually the better one."""

    @property
    def number_format(self) -> str:
        """A format that both Python and Plotly accept."""
        return {"share": ".1%", "minutes": ",.1f", "index": ".3f"}.get(self.unit, ",.0f")

    def format_value(self, value: float | None, sign: str = "") -> str:
        """Format `value`, or nothing for None. `sign="+"` also shows the sign of a positive number."""
        return "" if value is None else format(value, f"{sign}z{self.number_format}")

    def format_interval(self, interval: Sequence[float] | None, sign: str = "") -> str:
        return " to ".join(self.format_value(limit, sign) for limit in interval or ())

    def format_title(self, currency: str) -> str:
        unit = {"money": currency, "minutes": "minutes"}.get(self.unit)
        return f"{self.title}, in {unit}" if unit else self.title


FLEET_METRICS = {
    "net": Metric("net", "money"),
    "gross": Metric("fares", "money"),
    "cost": Metric("cost", "money", is_minimized=True),
    "fines": Metric("fines", "money", is_minimized=True),
    "orders": Metric("orders", "count"),
}
MARKET_METRICS = {
    "fill_rate": Metric("fill rate", "share"),
    "match_minutes_mean": Metric("mean time to match", "minutes", is_minimized=True),
    "match_minutes_median": Metric("median time to match", "minutes", is_minimized=True),
    "match_minutes_p90": Metric("90th percentile of time to match", "minutes", is_minimized=True),
    "platform_revenue": Metric("platform revenue", "money"),
    "subsidy_cost": Metric("subsidy cost", "money", is_minimized=True),
    "shipper_payments": Metric("shippers' payments", "money"),
    "driver_fares": Metric("drivers' fares", "money"),
    "empty_share": Metric("empty share", "share", is_minimized=True),
    "online_share": Metric("online share", "share"),
    "income_mean": Metric("mean income", "money"),
    "income_p10": Metric("10th percentile of income", "money"),
    "income_median": Metric("median income", "money"),
    "income_p90": Metric("90th percentile of income", "money"),
    "income_gini": Metric("Gini coefficient of income", "index", is_minimized=True),
    "listings": Metric("listings", "count"),
    "hauled": Metric("listings hauled", "count"),
    "priced_out": Metric("listings priced out", "count", is_minimized=True),
    **{
        f"unfilled_{reason}": Metric(f"unfilled: {reason.replace('_', ' ')}", "count", is_minimized=True)
        for reason in (
            "no_truck_in_reach",
            "never_seen",
            "passed_over",
            "refused",
            "not_taken",
            "missed_window",
            "cancelled",
            "open_at_end",
        )
    },
}
"""The figures under `market`. Those under `market.unfilled` have the prefix `unfilled_`."""
METRICS = FLEET_METRICS | MARKET_METRICS


def _check_metric_name(name: str) -> str:
    if name not in METRICS:
        raise ValueError(f"unknown figure; {suggest_names(name, METRICS)}")
    return name


MetricName = Annotated[str, AfterValidator(_check_metric_name)]
