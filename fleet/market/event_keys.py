"""Event keys: logical timestamps that put all market requests in one total order.

A key is one integer. From the highest bits down, it holds the minute, the number of earlier requests by
the driver in that minute, a bit that sorts claims before searches, a seeded hash of the minute and the
driver, and the driver's index.
"""

MINUTE_SHIFT, _COUNT_SHIFT, _SEARCH_SHIFT, _HASH_SHIFT = 42, 39, 38, 17
MAX_EVENT_KEY = 2**63 - 1

# An empty search takes no time, so the count must saturate. A claim's limit is one higher than a search's,
# so that a claim sorts after every search that led to it.
_MAX_CLAIM_COUNT = 7
_UINT64_MASK = 2**64 - 1


def build_event_key(seed: int, driver_index: int, minute: int, request_count: int, is_search: bool) -> int:
    """Return the key of a request that follows `request_count` others by this driver in this `minute`."""
    seeded = (minute << _HASH_SHIFT | driver_index) + (seed + 1) * 0x9E3779B97F4A7C15
    mixed = seeded * 0xBF58476D1CE4E5B9 & _UINT64_MASK
    mixed = (mixed ^ mixed >> 29) * 0x94D049BB133111EB & _UINT64_MASK
    return (
        minute << MINUTE_SHIFT
        | min(request_count, _MAX_CLAIM_COUNT - is_search) << _COUNT_SHIFT
        | is_search << _SEARCH_SHIFT
        | mixed >> 43 << _HASH_SHIFT
        | driver_index
    )


def get_minute_start_key(minute: int) -> int:
    """Return the lowest key in `minute`."""
    return min(minute << MINUTE_SHIFT, MAX_EVENT_KEY)


def get_next_claim_key(event_key: int) -> int:
    """Return the lowest key of a claim that the same driver could make after the request `event_key`."""
    return (event_key >> _COUNT_SHIFT) + 1 << _COUNT_SHIFT
