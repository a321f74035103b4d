"""Cross-validate on held-out geohash-5 blocks, and write evaluation.json.

By default this evaluates `recommend` for a category or a brand; task=scene evaluates `scene`.
"""

from typing import Literal, Self

from pydantic import Field, model_validator

from fleet.siting.results import SceneEvaluation, SiteEvaluation, WithheldUnit
from sims.commands.site.base import write_json
from sims.commands.site.recommend import TargetOptions
from sims.config.options import parse_options


class SiteEvaluationOptions(TargetOptions):
    """The options of `fleet site evaluate`."""

    task: Literal["recommend", "scene"] = "recommend"
    folds: int = Field(5, ge=2, le=20)
    shuffle: bool = False
    """Shuffle the labels as a check for leaks, which should give an AUC near 0.5."""
    withhold: WithheldUnit = "place"
    """For task=scene: hide only the place to be predicted, or every place in its cell."""

    @model_validator(mode="after")
    def _reject_unused_options(self) -> Self:
        recommend_options = {"category", "brand", "borrow", "sampling", "shuffle", "layers", "cargo"}
        if unused := self.model_fields_set & (recommend_options if self.task == "scene" else {"withhold"}):
            raise ValueError(f"{min(unused)} does not apply to task={self.task}")
        return self


def run_evaluate(arguments: list[str]) -> None:
    options = parse_options(SiteEvaluationOptions, arguments, __doc__)
    directory, tools = options.choose_directory("evaluate"), options.create_tools()
    from fleet.siting.scene_evaluation import evaluate_scene_model  # optional extra
    from fleet.siting.site_evaluation import evaluate_site_model

    result: SiteEvaluation | SceneEvaluation
    if options.task == "scene":
        result = evaluate_scene_model(tools.places, options.withhold, options.folds, options.seed)
        _print_scene_evaluation(result)
    else:
        target = options.build_target(tools.places)
        result = evaluate_site_model(
            tools.places, target, tools.layers, options.sampling, options.folds, options.shuffle, options.seed
        )
        _print_site_evaluation(result)
    write_json(directory / "evaluation.json", result)
    print(f"Written to {directory}")


def _print_site_evaluation(result: SiteEvaluation) -> None:
    print(f"{result.target}: {result.positive_count:,} cells with a site, {result.negative_count:,} without")
    print(f"AUC {result.auc:.3f}, accuracy {result.accuracy:.3f}, majority rate {result.majority_rate:.3f}")
    print(f"\n{'Held-out ranking':<18}precision@20  NDCG@20  sites in top tenth")
    for name, row in (("model", result.ranking), ("busiest cells", result.density_ranking)):
        print(f"{name:<18}{row.precision_at_20:>12.3f}{row.ndcg_at_20:>9.3f}{row.sites_in_top_tenth:>20.3f}")
    print(f"{'random':<18}{result.site_rate:>12.3f}")


def _print_scene_evaluation(result: SceneEvaluation) -> None:
    gain = f"NDCG@10 is {result.gain:+.1%} on the commonest categories"
    print(f"{result.location_count:,} held-out locations: {gain}")
    print(f"\n{'Inputs':<12}NDCG@10  for brands  accuracy  at 4 to 1")
    for name, row in result.metrics.items():
        brand_ndcg = "-" if row.brand_ndcg_at_10 is None else f"{row.brand_ndcg_at_10:.3f}"
        accuracies = f"{row.accuracy:>10.3f}{row.accuracy_4_to_1:>11.3f}"
        print(f"{name:<12}{row.ndcg_at_10:>7.3f}{brand_ndcg:>12}{accuracies}")
