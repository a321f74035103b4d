"""The site model: sampling, features, cross-validation, recommendations and its stored file."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit

from fleet.core.errors import FleetError
from fleet.siting.cross_validation import split_blocks
from fleet.siting.features import FeatureExtractor, FeatureVocabulary
from fleet.siting.geocoder import Geocoder
from fleet.siting.grid import get_blocks, get_cell_points, get_cells, to_cartesian
from fleet.siting.input_files import read_places
from fleet.siting.layers import FeatureLayer
from fleet.siting.options import PlaceSource, SamplingSettings
from fleet.siting.places import PlaceTable
from fleet.siting.recommend import recommend_sites, train_site_model
from fleet.siting.sample_city import generate_sample_city
from fleet.siting.sampling import sample_examples
from fleet.siting.site_evaluation import evaluate_site_model
from fleet.siting.site_model import SITE_MODEL_FILE, SiteModel
from fleet.siting.targets import SiteTarget


def generate_uniform_places(count=5000):
    """Return shops and other places at independent coordinates, so that nothing predicts a shop."""
    rng = np.random.default_rng(0)
    lat, lng = rng.uniform(0, 0.16, (2, count))
    categories = rng.choice(["shop", "a", "b"], count)
    return PlaceTable.from_table(pa.table({"category": categories, "lat": lat, "lng": lng}))


def get_points(locations):
    return to_cartesian([location.lat for location in locations], [location.lng for location in locations])


def test_examples_contain_another_place_and_negatives_are_near_sites(city):
    target, sampling = SiteTarget.from_options(city, "bank"), SamplingSettings(radius_m=400, negatives=2)
    examples = sample_examples(city, target.is_site * 1.0, target.is_visible, sampling, seed=0)
    site_cells, other_cells = set(city.cells[target.is_site]), set(city.cells[~target.is_site])
    negatives = examples.cells[~examples.labels]
    assert set(examples.cells[examples.labels]) == site_cells & other_cells
    assert set(negatives) <= other_cells - site_cells
    assert len(site_cells) < len(set(negatives)) == len(negatives) <= 2 * len(site_cells)
    assert cdist(get_cell_points(negatives), get_cell_points(list(site_cells))).min(axis=1).max() <= 400


def test_random_sites_have_chance_auc():
    places = generate_uniform_places()
    result = evaluate_site_model(places, SiteTarget.from_options(places, "shop"), fold_count=3)
    assert result.auc == pytest.approx(0.5, abs=0.06)


def test_features_do_not_depend_on_target_sites(city):
    is_visible = SiteTarget.from_options(city, "cafe").is_visible
    vocabulary, cells = FeatureVocabulary.from_places(city, is_visible), city.cells[::40]
    city_without_sites = PlaceTable.from_table(city.table.filter(is_visible))
    masked = FeatureExtractor(city, is_visible, vocabulary, ())
    filtered = FeatureExtractor(city_without_sites, np.ones(is_visible.sum(), bool), vocabulary, ())
    np.testing.assert_array_equal(masked.compute_features(cells), filtered.compute_features(cells))


def test_split_blocks_partitions_blocks_and_rejects_too_few(city):
    assert sorted(np.concatenate(split_blocks(city.cells, 5))) == sorted(set(get_blocks(city.cells)))
    with pytest.raises(FleetError, match="larger area"):
        split_blocks(city.cells[:1], 5)


def test_model_learns_sample_city_but_not_shuffled_labels(city):
    target = SiteTarget.from_options(city, "cafe")
    result = evaluate_site_model(city, target)
    assert result.auc > 0.8
    assert result.accuracy > result.majority_rate
    assert result.ranking.precision_at_20 > result.density_ranking.precision_at_20 > result.site_rate
    assert evaluate_site_model(city, target, shuffle=True).auc == pytest.approx(0.5, abs=0.08)


def test_recommended_sites_are_vacant_spaced_in_region_and_explained(tools, geocoder, city):
    centre = geocoder.resolve_location("Peacock Quay")
    model, region = tools.get_site_model("cafe"), geocoder.build_region(centre, radius_km=4)
    sites = recommend_sites(model, geocoder, region=region, max_count=8, spacing_metres=700)
    assert [site.score for site in sites] == sorted((site.score for site in sites), reverse=True)
    assert len(sites) == 8
    assert pdist(get_points(sites)).min() > 700
    assert cdist(get_points(sites), get_points([centre])).max() <= 4001
    cafe_cells = city.cells[city.category_codes == city.find_category("cafe")]
    for site in sites:
        assert get_cells(site.lat, site.lng) not in cafe_cells
        assert site.address.startswith("广东省广州市")
        log_odds = site.other_contributions + sum(reason.contribution for reason in site.reasons)
        assert expit(log_odds) == pytest.approx(site.score)


def test_small_brand_borrows_within_category_and_avoids_existing_sites(tools, geocoder, city):
    model = tools.get_site_model("tin cup")
    assert model.spec.source_brands
    assert set(model.spec.source_brands) < {"Blue Kettle", "Morning Crow", "慢豆咖啡"}
    existing_points = city.points[city.brand_codes == city.find_brand("Tin Cup")]
    sites = recommend_sites(model, geocoder, spacing_metres=2000)
    assert cdist(get_points(sites), existing_points).min() >= 1999
    with pytest.raises(FleetError, match=r"too few sites.*Tin Cup has \d+.*try its category"):
        train_site_model(city, SiteTarget.from_options(city, brand="Tin Cup", borrow=False))


def test_brand_evaluation_does_not_test_borrowed_sites(city):
    target = SiteTarget.from_options(city, brand="慢豆咖啡")
    result = evaluate_site_model(city, target, fold_count=3)
    assert target.is_borrowable.any()
    assert result.positive_count <= target.is_site.sum()
    assert result.auc > 0.75


def test_predictive_layer_is_first_reason_and_is_required():
    places = generate_uniform_places()
    target = SiteTarget.from_options(places, "shop")
    footfall = 1000.0 * target.is_site + np.arange(len(places)) % 9
    layers = [FeatureLayer("footfall", places.lat, places.lng, footfall)]
    model = train_site_model(places, target, layers)
    assert recommend_sites(model, Geocoder(places), layers, max_count=1)[0].reasons[0].name == "footfall"
    with pytest.raises(FleetError, match="trained with the layers: footfall; given: none"):
        recommend_sites(model, Geocoder(places))


def test_stored_model_ranks_identically_and_transfers_to_city_without_sites(tools, geocoder, tmp_path):
    model = tools.get_site_model("cafe")
    model.write_model(tmp_path)
    loaded_model = SiteModel.from_path(tmp_path)
    assert recommend_sites(loaded_model, geocoder) == recommend_sites(model, geocoder)
    other_city = PlaceTable.from_table(generate_sample_city(seed=5))
    is_cafe = other_city.category_codes == other_city.find_category("cafe")
    city_without_cafes = PlaceTable.from_table(other_city.table.filter(~is_cafe))
    sites = recommend_sites(loaded_model, Geocoder(city_without_cafes), max_count=20)
    assert np.mean([get_cells(site.lat, site.lng) in other_city.cells[is_cafe] for site in sites]) > 0.5


@pytest.mark.parametrize(
    ("content", "message"), [("[1", "not a site model"), (json.dumps({"version": 2}), "upgrade")]
)
def test_site_model_rejects_invalid_or_newer_file(tmp_path, content, message):
    (tmp_path / SITE_MODEL_FILE).write_text(content)
    with pytest.raises(FleetError, match=message):
        SiteModel.from_path(tmp_path)


def test_unknown_category_or_brand_gets_suggestion(city):
    with pytest.raises(FleetError, match="did you mean pharmacy"):
        SiteTarget.from_options(city, category="farmacy")
    with pytest.raises(FleetError, match="did you mean Blue Kettle"):
        SiteTarget.from_options(city, brand="kettle")


def test_training_rejects_table_with_only_target_category(city):
    shops = replace(city, category_codes=np.zeros(len(city), int), categories=("shop",))
    with pytest.raises(FleetError, match="too few sites"):
        train_site_model(shops, SiteTarget.from_options(shops, "shop"))


@pytest.mark.slow
def test_tokyo_auc_exceeds_documented_baseline(shared):
    baselines = {
        "convenience_store": (0.729, 0.729),
        "coffee_and_tea_shop": (0.811, 0.760),
        "bank": (0.781, 0.767),
        "pharmacy": (0.777, 0.775),
    }
    places, gains = read_places(PlaceSource(pois=str(shared / "siting/tokyo.csv"))), []
    for category, (baseline_auc, majority_rate) in baselines.items():
        result = evaluate_site_model(places, SiteTarget.from_options(places, category))
        assert result.majority_rate == pytest.approx(majority_rate, abs=0.003)
        gains.append(result.auc - baseline_auc)
    assert np.mean(gains) >= 0.02
