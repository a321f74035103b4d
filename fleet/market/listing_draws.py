"""Random draws for listings that depend only on the seed, the listing's id and a purpose.

A listing therefore has the same draws in a run and its counterfactual, although their rows may differ.
"""

import zlib

import numpy as np

from fleet.domain.cargo import Cargo


def hash_cargo_ids(cargo: Cargo) -> np.ndarray:
    """Return a hash of each listing's id."""
    cargo_ids = cargo.table["cargo_id"].cast("binary").to_pylist()
    return np.fromiter(map(zlib.crc32, cargo_ids), np.uint64, len(cargo_ids))


def draw_uniform(id_hashes: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """Return a number in [0, 1) for each of `id_hashes`, by the SplitMix64 mixing function."""
    [offset] = np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)
    mixed = id_hashes * np.uint64(0x9E3779B97F4A7C15) + offset
    mixed = (mixed ^ mixed >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> 27) * np.uint64(0x94D049BB133111EB)
    return ((mixed ^ mixed >> 31) >> 11) / 2.0**53
