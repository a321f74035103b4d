"""The terms on which each listing is traded: its settings, its price and how that is divided."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fleet.core.errors import FleetError
from fleet.domain.cargo import Cargo
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.run_context import RunContext
from fleet.geo.gazetteer import Gazetteer
from fleet.market.assignment import assign_drivers, assign_listings, find_places_inside
from fleet.market.interventions import adjust_fares
from fleet.market.mechanisms.loading import MechanismClasses, Mechanisms, call_mechanism
from fleet.market.plan import MarketPlan
from fleet.market.settings import PlatformSettings
from fleet.market.shippers import Shippers
from fleet.market.state import MarketState


class Settlement(NamedTuple):
    """The money of hauls. `payments` plus `subsidies` equal `fares` plus `revenues`."""

    payments: np.ndarray
    subsidies: np.ndarray
    fares: np.ndarray
    revenues: np.ndarray


class Terms:
    """Computes prices for the market and for the scorer. It changes only through `state.price_multipliers`.

    A variant is the settings of one arm in one phase. An arm is 0 for control and 1 for treatment.

    Args:
        plan: The run's settings.
        cargo: The listings after `apply_intervention`.
        context: The run's constants.
        driver_count: The size of the fleet.
        state: The market's state, in which this allocates `price_multipliers` if necessary.

    Attributes:
        variants: The mechanisms of each variant, in the order of `plan.variants`.
        variant_indexes: Each listing's variant, by the driver's arm and then by row.
        driver_arms: Each driver's arm.
        is_treated: Whether each listing is treated for a driver in arm 1.
        changes_fares: Whether any fare may differ from the price in `cargo`.
    """

    def __init__(
        self, plan: MarketPlan, cargo: Cargo, context: RunContext, driver_count: int, state: MarketState
    ) -> None:
        listings, intervention, seed = cargo.listings, plan.intervention, context.seed
        self.variants = [
            Mechanisms.from_settings(settings, plan.sources, context) for settings in plan.variants
        ]
        self.is_treated = assign_listings(intervention, cargo, context.clock.days, seed)
        self.driver_arms = assign_drivers(intervention, driver_count, seed).astype(np.int8)
        phase_indexes = np.searchsorted(
            [phase.from_minute for phase in plan.phases[1:]], listings["created"], "right"
        )
        treated_indexes = 2 * phase_indexes + (self.is_treated & bool(intervention.platform))
        self.variant_indexes = np.array([2 * phase_indexes, treated_indexes], np.int16)
        self.shippers = Shippers([phase.shippers for phase in plan.phases], phase_indexes, cargo, seed)

        self._listings, self._state = listings, state
        self.list_prices = listings["price_yuan"] if cargo.list_prices is None else cargo.list_prices
        self._base_fares = np.array([listings["price_yuan"]] * 2)
        """By arm and row, the list price after the intervention's subsidy or commission."""
        if intervention.unit == "driver":
            self._base_fares[1, self.is_treated] = adjust_fares(
                self.list_prices[self.is_treated], intervention
            )
        if not len(state.price_multipliers):
            state.price_multipliers = np.ones(len(listings))
        self._scheduled_multipliers = np.ones(len(listings))
        for variant, is_member in self.group_by_variant(self.variant_indexes[1]):
            self._scheduled_multipliers[is_member] = _get_scheduled_multipliers(variant.settings, cargo)[
                is_member
            ]
        self.changes_fares = (
            any(variant.commission or variant.pricing for variant in self.variants)
            or any(phase.shippers.kind == "responsive" for phase in plan.phases)
            or intervention.unit == "driver"
            or bool((self._scheduled_multipliers != 1).any())
        )

    def group_by_variant(self, variant_indexes: np.ndarray) -> Iterator[tuple[Mechanisms, np.ndarray]]:
        """Yield each variant that occurs in `variant_indexes`, with the mask of its occurrences."""
        for index in np.flatnonzero(np.bincount(variant_indexes)).tolist():
            yield self.variants[index], variant_indexes == index

    def mark_dispatched(self) -> np.ndarray:
        """Return, by arm and row, whether a listing is offered instead of shown on the board."""
        return np.array([variant.matching is not None for variant in self.variants])[self.variant_indexes]

    def get_multipliers(self, rows: np.ndarray) -> np.ndarray:
        """Return the platform's factor on the list price of each of `rows`."""
        return self._scheduled_multipliers[rows] * self._state.price_multipliers[rows]

    def is_posted(self, rows: np.ndarray) -> np.ndarray:
        """Return whether the shipper of each of `rows` accepts the platform's price."""
        return self.get_multipliers(rows) <= self.shippers.max_multipliers[rows]

    def get_fares(
        self, driver_indexes: np.ndarray | int, rows: np.ndarray, minutes: np.ndarray | int
    ) -> np.ndarray:
        """Return what each driver is paid for claiming each of `rows` at each of `minutes`."""
        if not self.changes_fares:
            return self._base_fares[0, rows]
        return self._compute_amounts(self.driver_arms[driver_indexes], rows, minutes)[2]

    def settle_hauls(self, driver_indexes: np.ndarray, rows: np.ndarray, minutes: np.ndarray) -> Settlement:
        """Return the money that changes hands if each driver claims each of `rows` at each of `minutes`."""
        arms = self.driver_arms[driver_indexes]
        payments, commissions, fares = self._compute_amounts(arms, rows, minutes)
        subsidies = np.maximum(self._base_fares[arms, rows] - self.list_prices[rows], 0) - np.minimum(
            commissions, 0
        )
        withheld = np.maximum(self.list_prices[rows] - self._base_fares[arms, rows], 0) + np.maximum(
            commissions, 0
        )
        return Settlement(payments, subsidies, fares, np.minimum(withheld, payments + subsidies))

    def _compute_amounts(
        self, arms: np.ndarray, rows: np.ndarray, minutes: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the payments, commissions and fares. A fare that nothing changes is not even rounded."""
        multipliers = self.shippers.raise_multipliers(rows, self.get_multipliers(rows), minutes)
        list_prices, base_fares = self.list_prices[rows], self._base_fares[arms, rows]
        markups = (list_prices * (multipliers - 1)).round(2)
        payments, commissions = list_prices + markups, np.zeros(len(rows))
        for variant, is_member in self.group_by_variant(self.variant_indexes[arms, rows]):
            if variant.commission:
                listings, method = self._listings.take(rows[is_member]), variant.commission.get_commissions
                commissions[is_member] = call_mechanism(
                    method, len(listings), listings, payments[is_member]
                ).round(2)
        changes = markups - commissions
        return (
            payments,
            commissions,
            np.where(changes, np.maximum(base_fares + changes, 0).round(6), base_fares),
        )


def check_plan(plan: MarketPlan, cargo: Cargo, recorded_hashes: Mapping[str, str]) -> None:
    """Raise FleetError if a mechanism file is invalid or not the recorded one, or a place is unknown."""
    for path, sha256 in plan.file_hashes.items():
        if recorded_hashes.get(path, sha256) != sha256:
            raise FleetError(f"{path} has changed since the run began; restore it, or start a new run")
    for settings in plan.variants:
        MechanismClasses.from_settings(settings, plan.sources)
        if settings.place_multipliers:
            _get_scheduled_multipliers(settings, cargo)


def _get_scheduled_multipliers(settings: PlatformSettings, cargo: Cargo) -> np.ndarray:
    """Return each listing's product of `hour_multipliers` and `place_multipliers`."""
    by_hour = np.array([settings.hour_multipliers.get(hour, 1.0) for hour in range(24)])
    by_place = np.ones(len(cargo.place_names))
    if settings.place_multipliers:
        gazetteer = Gazetteer(cargo)
        places = [gazetteer.places_by_market_name[name] if name else None for name in cargo.place_names]
        for name, multiplier in settings.place_multipliers.items():
            by_place[find_places_inside(name, places, gazetteer, "platform.place_multipliers")] *= multiplier
    return by_hour[cargo.listings["created"] % DAY_MINUTES // 60] * by_place[cargo.listings["origin"]]
