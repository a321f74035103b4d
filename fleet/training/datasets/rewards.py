"""The reward and the return of each step of a stored run."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.storage.run_directory import RunDirectory

_SUMMARY_ROUNDING = 0.0051


class ScoredSteps:
    """A run's `steps` table, with rewards that add up to each driver's net.

    A fine that is due at the end of the run goes to the driver's last step. A fixed daily cost is spread over
    the driver's steps in proportion to their minutes.

    Attributes:
        drivers: The drivers of the run's summary.
        table: The steps, in order of driver and step. Each of the following arrays has an element for each.
        driver_indexes: The index into `drivers`.
        costs: The cost of the step, and its share of the fixed cost.
        fines: The fines.
        rewards: The fare, less the cost and the fines.
        returns: The sum of the driver's rewards from this step on, with no discount.
        earlier_nets: The sum of the driver's rewards before this step.
        is_last: Whether the driver has no later step.
    """

    def __init__(self, run: RunDirectory) -> None:
        self.drivers, self.table = run.read_summary()["drivers"], run.read_table("steps")
        self._driver_ids = pa.array([driver["driver_id"] for driver in self.drivers], pa.string())
        self.driver_indexes = self._find_driver_indexes(self.table["driver_id"])
        self._step_counts = np.bincount(self.driver_indexes, minlength=len(self.drivers))
        self._first_rows = self._step_counts.cumsum() - self._step_counts
        self._first_rows_by_id = dict(
            zip(self._driver_ids.to_pylist(), self._first_rows.tolist(), strict=True)
        )
        self.costs, self.fines = self._allocate_costs(), self._allocate_fines(run.read_table("fines"))
        self.rewards = self.table["fare_yuan"].to_numpy() - self.costs - self.fines
        by_driver = np.split(self.rewards, self._first_rows[1:])
        self.returns = np.concatenate([rewards[::-1].cumsum()[::-1] for rewards in by_driver])
        self.earlier_nets = np.concatenate([rewards.cumsum() - rewards for rewards in by_driver])
        self.is_last = self.table["step"].to_numpy() == self._step_counts[self.driver_indexes] - 1

    def get_first_row(self, driver_id: str) -> int:
        return self._first_rows_by_id[driver_id]

    def find_rows(self, table: pa.Table | pa.RecordBatch, clip: bool = False) -> np.ndarray:
        """Return the index of the step that each row of `table` names by `driver_id` and `step`.

        A step after the driver's last gives -1, or with `clip` the driver's last step, if it has any.
        """
        driver_indexes, steps = self._find_driver_indexes(table["driver_id"]), np.asarray(table["step"])
        last_steps = self._step_counts[driver_indexes] - 1
        steps = np.minimum(steps, last_steps) if clip else steps
        return np.where((steps >= 0) & (steps <= last_steps), self._first_rows[driver_indexes] + steps, -1)

    def _find_driver_indexes(self, driver_ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
        return np.asarray(pc.index_in(driver_ids.cast(pa.string()), self._driver_ids))

    def _sum_by_driver(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.driver_indexes, values, len(self.drivers)).astype(float)

    def _allocate_costs(self) -> np.ndarray:
        step_costs = self.table["cost_yuan"].to_numpy()
        fixed_costs = np.array([driver["cost"] for driver in self.drivers]) - self._sum_by_driver(step_costs)
        fixed_costs[abs(fixed_costs) < _SUMMARY_ROUNDING] = 0
        minutes = np.maximum(self.table["ended"].to_numpy() - self.table["began"].to_numpy(), 1)
        shares = minutes / self._sum_by_driver(minutes)[self.driver_indexes]
        return step_costs + fixed_costs[self.driver_indexes] * shares

    def _allocate_fines(self, fines: pa.Table) -> np.ndarray:
        rows = self.find_rows(fines, clip=True)
        return np.bincount(rows[rows >= 0], fines["fine_yuan"].to_numpy()[rows >= 0], len(self.table))
