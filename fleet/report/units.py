"""Formats amounts, distances, weights and lengths in the units of a run."""

from dataclasses import dataclass
from typing import Self

from fleet.geo.coordinates import KM_PER_MILE
from fleet.storage.schemas import RunSummary

MAX_SMALL_FARE = 100
"""A run whose mean fare is below this shows amounts with two decimals, and distances with one."""

_KG_PER_POUND, _METRES_PER_FOOT = 0.45359237, 0.3048
_CURRENCY_SYMBOLS = {"CNY": "¥", "USD": "$", "EUR": "€", "GBP": "£"}


@dataclass(frozen=True)
class DisplayUnits:
    """The units in which a run is shown. A run in miles also uses pounds and feet."""

    currency: str = "CNY"
    distance_unit: str = "km"
    money_decimals: int = 0

    @classmethod
    def from_summary(cls, summary: RunSummary, distance_unit: str = "km") -> Self:
        has_small_fares = 0 < summary["gross"] < MAX_SMALL_FARE * summary["orders"]
        return cls(summary.get("currency", "CNY"), distance_unit, 2 if has_small_fares else 0)

    @property
    def currency_name(self) -> str:
        """The word that follows an amount."""
        return "yuan" if self.currency == "CNY" else self.currency

    @property
    def currency_symbol(self) -> str:
        """The text that precedes an amount."""
        return _CURRENCY_SYMBOLS.get(self.currency, f"{self.currency}\N{NO-BREAK SPACE}")

    @property
    def distance_decimals(self) -> int:
        return min(self.money_decimals, 1)

    @property
    def km_per_unit(self) -> float:
        return KM_PER_MILE if self.distance_unit == "mi" else 1.0

    def format_amount(self, amount: float) -> str:
        """Return an amount without its currency."""
        return f"{amount:z,.{self.money_decimals}f}"

    def format_money(self, amount: float) -> str:
        """Return an amount with its currency symbol, as in -$1,250."""
        text = self.format_amount(amount)
        return "-" * text.startswith("-") + self.currency_symbol + text.removeprefix("-")

    def format_distance(self, km: float) -> str:
        return f"{km / self.km_per_unit:,.{self.distance_decimals}f} {self.distance_unit}"

    def format_weight(self, kg: float) -> str:
        if self.distance_unit == "mi":
            return f"{kg / _KG_PER_POUND:,.0f} lb"
        return f"{round(kg / 1000, 2):g} t" if kg >= 1000 else f"{kg:.3g} kg"

    def format_length(self, metres: float) -> str:
        return f"{metres / _METRES_PER_FOOT:.3g} ft" if self.distance_unit == "mi" else f"{metres:.3g} m"
