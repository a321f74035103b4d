"""Generates panels whose true effect is known, for the review's tests and measurement scripts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fleet.review.panel import NEVER, Panel


@dataclass(frozen=True)
class PanelDesign:
    """A panel of unit levels, a common random walk, and autocorrelated noise whose size differs by unit."""

    treated_count: int = 10
    control_count: int = 20
    period_count: int = 12
    starts: tuple[int, ...] = (6,)
    """The start indexes, which are assigned to the treated units in rotation."""
    factor_scale: float = 0.0
    """The size of a second random walk, on which each unit has its own loading."""
    level_spread: float = 3.0
    missing_fraction: float = 0.0

    def generate_panel(self, seed: int, effect: float = 0.0, drift: float = 0.0) -> Panel:
        """Return a panel whose treated units gain `effect` from their start, and `drift` in every period.

        With more than four treated units, each unit's effect varies around `effect` by about 30%.
        """
        rng = np.random.default_rng(seed)
        unit_count, periods = self.treated_count + self.control_count, np.arange(self.period_count)
        starts = np.r_[np.resize(self.starts, self.treated_count), np.full(self.control_count, NEVER)]
        noise = rng.normal(size=(unit_count, self.period_count))
        for period in periods[1:]:
            noise[:, period] = 0.5 * noise[:, period - 1] + np.sqrt(0.75) * noise[:, period]
        levels = 50 + rng.normal(0, self.level_spread, (unit_count, 1))
        outcome = levels + noise * rng.lognormal(0, 0.3, (unit_count, 1))
        trend, factor = rng.normal(size=(2, self.period_count)).cumsum(axis=1)
        outcome += trend + self.factor_scale * rng.normal(size=(unit_count, 1)) * factor
        effects = effect * (1 + rng.normal(size=(unit_count, 1)) * (0.3 if self.treated_count > 4 else 0))
        outcome += effects * (periods >= starts[:, None]) + drift * periods * (starts < NEVER)[:, None]
        outcome[rng.random(outcome.shape) < self.missing_fraction] = np.nan
        names = tuple(f"city {index:03}" for index in range(unit_count))
        return Panel(names, tuple(str(period + 1) for period in periods), outcome, starts)


def generate_table(design: PanelDesign | None = None, seed=1, effect=5.0, drift=0.0) -> pd.DataFrame:
    """Return a panel as a user's table. By default, 10 of 30 cities gain 5 sales from day 7 of 12."""
    panel = (design or PanelDesign()).generate_panel(seed, effect, drift)
    unit, period = np.indices(panel.outcome.shape).reshape(2, -1)
    columns = {"city": np.array(panel.units)[unit], "day": period + 1, "sales": panel.outcome.ravel()}
    return pd.DataFrame(columns | {"on": panel.is_under_treatment.ravel().astype(int)})
