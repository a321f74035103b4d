"""Replays a log's drives under driving-hour law, for the scorer and the `stops` table."""

from typing import NamedTuple

import numpy as np

from fleet.domain.regulation import RESTED, Regulation, schedule_segment

STOP = np.dtype([("step", "i4"), ("began", "i4"), ("ended", "i4")])
"""A stop that the law inserted into a step's empty drive or haul, and a row of the `stops` table."""


class DriveSchedule(NamedTuple):
    """The lawful times of each step, and the STOP records."""

    arrived: np.ndarray
    unloaded: np.ndarray
    stops: np.ndarray


def schedule_logged_drives(
    regulation: Regulation,
    acted: np.ndarray,
    deadhead_minutes: np.ndarray,
    opens: np.ndarray,
    haul_minutes: np.ndarray,
) -> DriveSchedule:
    """Schedule each step's two drives. A step without one of them has 0 minutes for it."""
    arrived = acted + deadhead_minutes
    unloaded = np.maximum(arrived, opens) + haul_minutes
    duty, stops = RESTED, []

    def drive(step_index: int, minute: int, driving_minutes: int) -> int:
        nonlocal duty
        while driving_minutes > 0:
            start, duty = schedule_segment(regulation, duty, minute, driving_minutes)
            if start > minute:
                stops.append((step_index, minute, start))
            minute = duty.last_drive_end
            driving_minutes -= minute - start
        return minute

    if regulation.is_active:
        for index in np.flatnonzero(deadhead_minutes + haul_minutes).tolist():
            arrived[index] = drive(index, int(acted[index]), int(deadhead_minutes[index]))
            unloaded[index] = drive(index, int(max(arrived[index], opens[index])), int(haul_minutes[index]))
    return DriveSchedule(arrived, unloaded, np.array(stops, STOP))
