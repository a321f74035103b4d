"""A hash of a run's actions before some minute, by which a fork proves that it has its parent's past."""

import hashlib

import numpy as np
import pyarrow as pa

PAST_COLUMNS = ["acted", "arrived", "ended", "searches", "to_lat", "to_lng"]


def compute_past_digest(steps: np.ndarray | pa.Table, minute: int) -> str:
    """Hash the actions before `minute`, of the whole fleet's STEP records or of its `steps` table."""
    digest, is_past = hashlib.sha256(), np.asarray(steps["acted"]) < minute
    for name in PAST_COLUMNS:
        digest.update(np.asarray(steps[name])[is_past].tobytes())
    return digest.hexdigest()
