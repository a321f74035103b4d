"""The driver's record of what the market offered each time that it was free, and how long that took."""

import numpy as np

from fleet.core.jit import Record, jitable
from fleet.domain.clock import DAY_MINUTES

DURATION_BUCKETS = 14
OFFER = np.dtype([("gain_yuan", "f4"), ("minutes", "i4"), ("lat", "f4"), ("lng", "f4")])
"""A take, reduced to its gain at any time of day, its duration and its drop position."""
OFFER_SAMPLE = np.dtype(
    [("minute", "i4"), ("idle_minutes", "i4"), ("count", "i8"), ("offers", OFFER, DURATION_BUCKETS)]
)
"""What a driver that was free at `minute` found after `idle_minutes` of searches, waits and failed claims.

The offers are each duration's best take, if it beats every shorter one. Their minutes include the idle ones.
"""
MAX_SAMPLES = 192
PRIOR_SAMPLE = MAX_SAMPLES
"""The index of a sample that pays the mean rate, towards which an hour with few samples is shrunk."""
SAMPLE_BUFFER = np.dtype(
    [
        ("total_count", "i8"),  # of the samples added so far, including those overwritten
        ("hour_counts", "i8", 24),  # scratch space of `_allocate_index`
        ("records", OFFER_SAMPLE, MAX_SAMPLES + 1),
    ]
)
"""Offer samples that cover the hours of the day as evenly as they can, followed by the PRIOR_SAMPLE."""
_PRIOR_DURATIONS = (0.6, 0.9, 1.4)
"""The durations of the prior sample's offers, in mean hauls."""
_HOUR_MINUTES = np.arange(24, dtype=np.int16)[:, None] * 60 + 15
"""For each hour, the mean start of its two slots."""


def get_observed_samples(buffer: Record) -> np.ndarray:
    """Return the records of a SAMPLE_BUFFER that are in use, without the PRIOR_SAMPLE."""
    return buffer["records"][: min(buffer["total_count"], MAX_SAMPLES)]


@jitable
def _allocate_index(buffer: Record) -> int:
    """Return the index for a new sample: a free one, or else the oldest of the best covered hour."""
    buffer.total_count += 1
    if buffer.total_count <= MAX_SAMPLES:
        return buffer.total_count - 1
    counts, records, fullest_hour, oldest_index = buffer.hour_counts, buffer.records, 0, -1
    for hour in range(24):
        counts[hour] = 0
    for index in range(MAX_SAMPLES):
        hour = records[index].minute % DAY_MINUTES // 60
        counts[hour] += 1
        fullest_hour = hour if counts[hour] > counts[fullest_hour] else fullest_hour
    for index in range(MAX_SAMPLES):
        is_older = oldest_index < 0 or records[index].minute < records[oldest_index].minute
        if is_older and records[index].minute % DAY_MINUTES // 60 == fullest_hour:
            oldest_index = index
    return oldest_index


@jitable
def add_sample(buffer: Record, source: Record, start_minute: int, end_minute: int, extra_yuan: float) -> None:
    """Add the offers of `source`, with `extra_yuan` and the idle time between the two minutes."""
    sample = buffer.records[_allocate_index(buffer)]
    sample.minute, sample.idle_minutes, sample.count = start_minute, end_minute - start_minute, source.count
    for index in range(sample.count):
        sample.offers[index] = source.offers[index]
        sample.offers[index].minutes += sample.idle_minutes
        sample.offers[index].gain_yuan += extra_yuan


def set_prior_sample(buffer: Record, rate: float, haul_minutes: float, lat: float, lng: float) -> None:
    """Make the PRIOR_SAMPLE offer takes that pay `rate` yuan a minute and end at a position."""
    sample = buffer["records"][PRIOR_SAMPLE]
    durations = [int(hauls * haul_minutes) + 1 for hauls in _PRIOR_DURATIONS]
    sample["count"] = len(durations)
    sample["offers"][: len(durations)] = [(rate * minutes, minutes, lat, lng) for minutes in durations]


def select_samples_by_hour(buffer: Record, count: int) -> np.ndarray:
    """Return `count` indexes for each hour: the samples nearest in time of day, at most a third of all.

    The PRIOR_SAMPLE fills the other columns, of which there is at least one.
    """
    minutes = (get_observed_samples(buffer)["minute"] % DAY_MINUTES).astype(np.int16)  # for a radix sort
    distances = abs(minutes - _HOUR_MINUTES)
    order = np.minimum(distances, DAY_MINUTES - distances).argsort(axis=1, kind="stable")
    observed_count = min(count - 1, (len(minutes) + 2) // 3)
    indexes = np.full((24, count), PRIOR_SAMPLE)
    indexes[:, :observed_count] = order[:, :observed_count]
    return indexes
