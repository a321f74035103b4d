"""The embeddings, the scene model and its evaluation."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import ndcg_score

from fleet.core.errors import FleetError
from fleet.siting.cross_validation import compute_ndcg
from fleet.siting.embeddings import PlaceEmbeddings
from fleet.siting.places import PlaceTable
from fleet.siting.scene_evaluation import evaluate_scene_model


def test_ndcg_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores, is_relevant = rng.random((50, 30)), rng.random((50, 30)) < 0.4
    assert compute_ndcg(scores, is_relevant, 10).mean() == pytest.approx(
        ndcg_score(is_relevant, scores, k=10)
    )


def test_categories_with_similar_neighbours_have_similar_vectors(city):
    embeddings = PlaceEmbeddings(city, np.ones(len(city), bool))
    warehouse, repair_shop, bar, clothes_shop, cafe = (
        embeddings.category_vectors[city.find_category(name)]
        for name in ("warehouse", "repair shop", "bar", "clothes shop", "cafe")
    )
    assert min(warehouse @ repair_shop, bar @ clothes_shop) > 0.5 > warehouse @ bar
    small_cafe_chain = embeddings.brand_vectors[city.find_brand("Tin Cup")]
    assert small_cafe_chain @ cafe > 0.5


def test_scene_model_beats_popularity_baseline(city):
    result = evaluate_scene_model(city, fold_count=2)
    baseline = result.metrics["commonest"]
    assert result.gain > 0.15
    assert result.metrics["embeddings"].accuracy > baseline.accuracy + 0.05
    assert result.metrics["both"].brand_ndcg_at_10 > baseline.brand_ndcg_at_10


@pytest.mark.parametrize("withheld", ["place", "cell"])
def test_duplicate_rows_do_not_leak_shuffled_categories(city, withheld):
    table = city.table.slice(0, 1500).drop_columns("brand")
    shuffled_categories = table["category"].take(np.random.default_rng(0).permutation(1500))
    table = table.drop_columns("category").append_column("category", shuffled_categories)
    places = PlaceTable.from_table(pa.concat_tables([table, table]))
    assert evaluate_scene_model(places, withheld, fold_count=2).gain < 0.02


def test_scene_recommends_warehouses_in_industrial_quarter(tools, geocoder):
    scene = tools.recommend_trades(geocoder.resolve_location("Anvil Flats"), max_count=3).data
    assert [category.name for category in scene.categories[:2]] == ["warehouse", "repair shop"]
    assert scene.categories[0].lift > 3
    assert scene.brands[0].name == "Long Road"


def test_scene_rejects_location_without_nearby_places(tools, geocoder):
    with pytest.raises(FleetError, match="no place within"):
        tools.recommend_trades(geocoder.resolve_location("0,0"))
