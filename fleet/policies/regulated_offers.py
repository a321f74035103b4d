"""The times of a search result's takes under driving-hour law, which NumPy cannot vectorise."""

import numpy as np

from fleet.core.jit import kernel
from fleet.domain.regulation import DutyState, Regulation, schedule_drive


@kernel
def schedule_takes(
    regulation: Regulation,
    duty: DutyState,
    minute: int,
    deadhead_minutes: np.ndarray,
    opens: np.ndarray,
    haul_minutes: np.ndarray,
    arrived: np.ndarray,
    ended: np.ndarray,
) -> None:
    """Fill `arrived` and `ended` for each listing, as if its load window never closed."""
    for index in range(len(arrived)):
        arrived[index], loaded_duty = schedule_drive(regulation, duty, minute, deadhead_minutes[index])
        loaded = max(arrived[index], opens[index])
        ended[index], _ = schedule_drive(regulation, loaded_duty, loaded, haul_minutes[index])
