"""The gradient-boosted trees that score cells, and their file, site-model.json."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import lightgbm
import numpy as np
from pydantic import Field

from fleet.core.atomic_write import write_atomically
from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from fleet.siting.features import FeatureVocabulary
from fleet.siting.sampling import CellExamples

SITE_MODEL_FILE = "site-model.json"
SITE_MODEL_FORMAT = 1
"""The version of the file's keys and of the meaning of every feature column."""
BOOSTING_ROUNDS = 500
BOOSTER_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.02,
    "num_leaves": 12,
    "feature_fraction": 0.2,
    "bagging_fraction": 0.6,
    "bagging_freq": 1,
    "lambda_l2": 10,
    "extra_trees": True,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
"""The trees are small and randomised, because larger ones overfit a few thousand noisy examples."""


class FeatureSpec(FrozenModel, populate_by_name=True):
    """Everything that is needed to compute a model's features again.

    This is a stored schema: a field's alias, or else its name, is a key of site-model.json.
    """

    target: str
    is_brand: bool
    borrow: bool
    source_brands: tuple[str, ...] = Field(alias="lenders")
    vocabulary: FeatureVocabulary = Field(alias="legend")
    layer_names: tuple[str, ...] = Field(alias="layers")


class _StoredSiteModel(FrozenModel):
    """The stored schema of site-model.json. The field names are its keys."""

    version: Literal[1]
    recipe: FeatureSpec
    trees: str


@dataclass(frozen=True)
class SiteModel:
    """A trained classifier of whether a cell resembles the sites of one category or brand."""

    spec: FeatureSpec
    booster: lightgbm.Booster

    def write_model(self, directory: Path) -> None:
        stored = _StoredSiteModel(version=1, recipe=self.spec, trees=self.booster.model_to_string())
        write_atomically(directory / SITE_MODEL_FILE, stored.model_dump_json(by_alias=True).encode())

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """Read a model file or its directory. Raise FleetError if it is missing, invalid or too new."""
        path = path / SITE_MODEL_FILE if path.is_dir() else path
        try:
            content = json.loads(path.read_bytes())
            if content["version"] > SITE_MODEL_FORMAT:
                raise FleetError(f"{path} has format {content['version']}; upgrade fleet to open it")
            stored = _StoredSiteModel.validate_input(content, f"{path}: ")
            return cls(stored.recipe, lightgbm.Booster(model_str=stored.trees))
        except (FileNotFoundError, ValueError, KeyError, TypeError, lightgbm.basic.LightGBMError):
            raise FleetError(f"{path} is not a site model; `fleet site recommend` writes one") from None


def train_booster(features: np.ndarray, examples: CellExamples, seed: int) -> lightgbm.Booster:
    """Return trees that are fitted to `examples`. `features` has a row for each example."""
    overrides = {"seed": seed % 2**31, "min_data_in_leaf": int(np.clip(len(features) // 40, 3, 30))}
    dataset = lightgbm.Dataset(features, examples.labels, weight=examples.weights)
    return lightgbm.train(BOOSTER_PARAMETERS | overrides, dataset, BOOSTING_ROUNDS)


def predict_scores(booster: lightgbm.Booster, features: np.ndarray) -> np.ndarray:
    return np.asarray(booster.predict(features, num_threads=1))
