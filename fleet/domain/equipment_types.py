"""The trailer types that files and sentences may name."""

import tomllib
from pathlib import Path

_SPELLINGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
EQUIPMENT_TYPES: dict[str, str] = {
    spelling: name
    for name, spellings in _SPELLINGS.items()
    for spelling in (name.replace("_", ""), *spellings)
}
"""The type, such as `reefer`, that each spelling in lower case and without spaces means."""
