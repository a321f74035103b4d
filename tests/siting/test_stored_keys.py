"""The keys of the stored files, which must stay those of release 0.1.0 when Python names change."""

import pytest
from pydantic import TypeAdapter

from fleet.siting import results
from fleet.siting.assistant.conversation import Conversation
from fleet.siting.assistant.question_state import AssistantStep
from fleet.siting.assistant.react_loop import AssistantAnswer
from fleet.siting.features import FeatureVocabulary
from fleet.siting.site_model import FeatureSpec

RELEASED_KEYS = {
    results.GeocodedLocation: "name kind lat lng geohash english within",
    results.AddressResult: "spot address",
    results.GeohashResult: "spot geohash lat lng neighbours",
    results.NearbyPlace: "name category lat lng metres",
    results.NearbyResult: "spot category radius_m count places",
    results.ScoreReason: "kind name value contribution",
    results.RecommendedSite: "geohash lat lng address score reasons other_contributions",
    results.SiteRecommendation: "target region within_km lenders sites",
    results.SceneItem: "name share lift nearby",
    results.SimilarLocation: "address lat lng",
    results.SceneResult: "spot categories brands similar",
    results.Passage: "source section text",
    results.PassageHit: "passage similarity",
    results.DocumentSearchResult: "industry hits",
    results.RankingMetrics: "precision_at_20 ndcg_at_20 sites_in_top_tenth",
    results.SiteEvaluation: "target auc accuracy majority_rate fold_aucs positives negatives shuffled ranking"
    " busiest_ranking site_rate",
    results.SceneMetrics: "ndcg_at_10 brand_ndcg_at_10 accuracy accuracy_4_to_1",
    results.SceneEvaluation: "withheld locations gain figures",
    results.Yard: "geohash address lat lng daily_yuan round_trips_a_day",
    results.MeanEstimate: "mean interval",
    results.YardTrialArm: "net lead_of_recommended fines net_by_seed",
    results.YardTrial: "days seeds drivers arms busiest_bases",
    AssistantStep: "thought call observation failed",
    Conversation: "version summary said waiting",
    FeatureSpec: "target is_brand borrow lenders legend layers",
    FeatureVocabulary: "categories category_vectors brand_vectors",
}


@pytest.mark.parametrize("record_class", RELEASED_KEYS)
def test_record_serializes_with_released_keys(record_class):
    schema = TypeAdapter(record_class).json_schema(mode="serialization")
    assert list(schema["properties"]) == RELEASED_KEYS[record_class].split()


def test_answer_record_has_released_keys():
    record = AssistantAnswer("", "none", "tools", [], []).to_record("question")
    assert list(record) == ["question", "text", "kind", "worded_by", "steps", "findings"]
