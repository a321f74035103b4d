"""The dataset cards, by which `datasets.load_dataset(DIRECTORY)` finds the splits and the column types."""

from collections.abc import Iterable, Mapping

import yaml

from fleet.core.directory import Directory

CARD_FILE = "README.md"
_STRING, _FLOAT, _INTEGER = ({"dtype": name} for name in ("string", "float64", "int64"))
_PLAIN_MESSAGES = {"list": [{"name": "role", **_STRING}, {"name": "content", **_STRING}]}
_CHAT_TYPES: dict[str, Mapping[str, object]] = {
    **{"run": _STRING, "seed": _INTEGER, "driver_id": _STRING, "policy": _STRING, "step": _INTEGER},
    **{"source": _STRING, "job": _STRING, "messages": _PLAIN_MESSAGES, "tools": _STRING},
    "choices": {"list": [{"name": "answer", **_STRING}, {"name": "weight", **_FLOAT}]},
    **{"accepted": {"dtype": "bool"}, "regret": _FLOAT, "families": {"list": "string"}},
    **{"currency": _STRING, "reward": _FLOAT, "return": _FLOAT},
}
"""JSON Lines has no schema, and the first rows of a file may have only empty lists to infer one from."""


def write_steps_card(directory: Directory, splits: Iterable[str]) -> None:
    """Write the card of the Parquet files of `splits`."""
    text = (
        "# Steps of simulated truck drivers\n\n`fleet dataset` wrote a row for each step, with the"
        " observation, the options, the action, the reward and the return. `dataset.json` lists the runs and"
        " the seeds of each split. The directory `chat` is a second dataset, which has conversations."
    )
    _write_card(directory, {"configs": _build_configs("steps/{}-*.parquet", splits)}, text)


def write_chat_card(directory: Directory, splits: Iterable[str], has_tools: bool) -> None:
    """Write the card of the JSON Lines files of `splits`. With `has_tools`, messages differ in their keys."""
    text = (
        "# Conversations of simulated truck drivers\n\n`fleet dataset` wrote a row for each request, with its"
        " answer as the last of `messages`, and the reward and the return of its step."
    )
    types = _CHAT_TYPES | {"messages": {"list": "json"}} if has_tools else _CHAT_TYPES
    features = [{"name": name, **type_} for name, type_ in types.items()]
    metadata = {"configs": _build_configs("{}-*.jsonl", splits), "dataset_info": {"features": features}}
    _write_card(directory, metadata, text)


def _build_configs(pattern: str, splits: Iterable[str]) -> object:
    data_files = [{"split": split, "path": pattern.format(split)} for split in splits]
    return [{"config_name": "default", "data_files": data_files}]


def _write_card(directory: Directory, metadata: object, text: str) -> None:
    directory.write_bytes(
        CARD_FILE, f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---\n\n{text}\n".encode()
    )
