"""Size limits on inputs. Each is well above real use, and a larger input is rejected before any slow work."""

from fleet.core.errors import FleetError

MAX_LISTINGS = 20_000_000
MAX_DRIVERS = 100_000
MAX_DAYS = 1096
MAX_PREFERENCES = 200  # of one driver
MAX_SENTENCE_CHARACTERS = 2000
MAX_NAME_CHARACTERS = 200  # of an id, a place or a category
MAX_NESTING = 32
MAX_COLUMNS = 2000
MAX_LINE_BYTES = 4 << 20
MAX_DOCUMENT_BYTES = 1 << 30  # of JSON, YAML or xlsx, which are parsed in memory
MAX_FILE_BYTES = 16 << 30  # after decompression


def check_limit(amount: float, limit: int, unit: str, location: str = "") -> None:
    """Raise FleetError if `amount` exceeds `limit`. The message names the `location` and the `unit`."""
    if amount > limit:
        raise FleetError(f"{location}{': ' * bool(location)}more than the limit of {limit:,} {unit}")
