"""Reading and writing drivers files."""

import json
from datetime import datetime

import pytest

from fleet.core import limits
from fleet.core.errors import FleetError
from fleet.io.drivers import read_drivers
from fleet.io.options import TableOptions
from fleet.io.writing import write_drivers
from fleet.preferences.drivers import Driver, PreferenceRecord
from fleet.preferences.rules import OrderFilter

NIGHT_PREFERENCE = PreferenceRecord(
    content="夜里不跑车", penalty_amount=1200, penalty_cap=3000, start_time=datetime(2026, 3, 2)
)
EXPECTED_DRIVERS = [
    Driver(
        driver_id="007",
        current_lat=22.5,
        current_lng=114,
        truck_length=4.2,
        preferences=(NIGHT_PREFERENCE, PreferenceRecord(content="No coal, please")),
    ),
    Driver(driver_id="8", current_lat=23, current_lng=113.5, cost_per_km=2),
]
EQUIVALENT_FILES = {
    "drivers.json": """{"drivers": [
        {"Driver_ID": "007", "current_lat": "22.5", "current_lng": 114, "truck_length": "4.2米", "note": 1,
         "preferences": [{"content": "夜里不跑车", "penalty_amount": 1200, "penalty_cap": "3000元",
                          "type": "rest", "start_time": "2026-03-02 00:00:00"}, "No coal, please"]},
        {"driver_id": 8, "current_lat": 23, "current_lng": 113.5, "cost_per_km": 2, "preferences": null}]}""",
    "drivers.yaml": """
- driver_id: 007
  current_lat: 22.5
  current_lng: 114
  truck_length: 4米2
  preferences:
    - {content: 夜里不跑车, penalty_amount: 1200, penalty_cap: 3000, start_time: 2026-03-02, end_time: ~}
    - No coal, please
- {driver_id: 8, current_lat: 23, current_lng: 113.5, cost_per_km: 2}
""",
    "row-each.csv": """Fleet, March
Driver ID;Lat;Lng;Truck length;Cost per km;Preference;Fine;Cap;Start time
007;22,5;114;4,2m;;夜里不跑车;1.200;3.000;2026/3/2
007;22,5;114;4,2m;;No coal, please;;;
8;23;113,5;;2;;;;
""",
    "merged-cells.csv": """司机编号,纬度,经度,车长,每公里成本,偏好,罚金,罚金上限,开始时间
007,22.5,114,4.2,,夜里不跑车,"1,200","3,000",2026年3月2日
,,,,,"No coal, please"
8.0,23,113.5,,2
""",
    "units.csv": """id,lat,lng,车长(米),Cost/km,司机偏好,Fine (yuan),罚金上限（元）,start_time,prefecture
007,22.5,114,4.2,,夜里不跑车,1200,3000,2026-03-02,x
007,,,,,"No coal, please"
8,23,113.5,,2
""",
}
HEADER = "driver_id,current_lat,current_lng"


@pytest.fixture
def write_and_read(tmp_path):
    """A function that saves text, or a value as JSON, and returns the file's drivers."""

    def read_content(name, content, **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return read_drivers(tmp_path / name, TableOptions(**options))

    return read_content


def build_driver(*preferences, **overrides):
    return {"driver_id": "D1", "current_lat": 23, "current_lng": 113, "preferences": preferences} | overrides


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_read_drivers_gives_same_drivers_for_equivalent_files(write_and_read, name):
    assert write_and_read(name, EQUIVALENT_FILES[name]) == EXPECTED_DRIVERS


@pytest.mark.parametrize(
    "text",
    [
        f'{HEADER},preferences\nD1,23,113,"One\nTwo"',
        f'{HEADER},preferences\nD1,23,113,"[""One"", {{""content"": ""Two""}}]"',
        f"{HEADER},Preference 1,Preference 2,Preference 3\nD1,23,113,One,Two,",
    ],
)
def test_read_drivers_accepts_several_sentences_in_one_row(write_and_read, text):
    preferences = write_and_read("a.csv", text)[0].preferences
    assert [preference.content for preference in preferences] == ["One", "Two"]


@pytest.mark.parametrize(
    "trigger", [{"regions": ["上海"]}, {"type": "first_take_order_touch_city", "city": "上海"}]
)
def test_read_drivers_converts_trigger_to_order_filter(write_and_read, trigger):
    (parsed_driver,) = write_and_read(
        "a.json", [build_driver({"content": "再去上海就罚", "type": "event", "trigger": trigger})]
    )
    assert parsed_driver.preferences[0].trigger == OrderFilter(regions=("上海",))


@pytest.mark.parametrize("name", ["out.json", "out.yaml", "out.csv", "out.json.gz"])
def test_write_drivers_round_trips_typed_rules(write_and_read, tmp_path, name):
    rule = {"kind": "limit", "orders": {"categories": ["煤炭矿产"]}}
    entries = (
        {"content": "=One", "rule": rule},
        {"content": "Two", "rule": [rule], "trigger": {"regions": ["上海"]}},
    )
    drivers = EXPECTED_DRIVERS + write_and_read("a.json", [build_driver(*entries, driver_id="-D1")])
    first, second = drivers[-1].preferences
    assert first.rule == second.rule and first.rule[0].orders.categories == ("煤炭矿产",)
    write_drivers(drivers, tmp_path / name)
    assert read_drivers(tmp_path / name) == drivers


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", [build_driver(), build_driver()], "driver_id is a duplicate"),
        (
            "a.csv",
            f"{HEADER},content\nD1,23,113,One\nD1,24,113,Two",
            "line 3: current_lat differs from line 2",
        ),
        ("a.csv", f"{HEADER}\nD1,113,23", "line 2: current_lat and current_lng seem to be swapped"),
        ("a.csv", f"{HEADER}\nD1,,113", "line 2: current_lat is required"),
        ("a.csv", f"{HEADER},preferances\nD1,23,113,One", "did you mean preferences"),
        ("a.csv", f"{HEADER},driver wishes\nD1,23,113,One", "'driver wishes' looks like preferences"),
        ("a.csv", f"{HEADER},油耗成本\nD1,23,113,2", "looks like cost_per_km"),
        ("a.csv", f"{HEADER},content,fine,max fine\nD1,23,113,One,1,9", "looks like penalty_cap"),
        ("a.csv", f"{HEADER},content,penalty_amout\nD1,23,113,One,1", "did you mean penalty_amount"),
        ("a.csv", f"{HEADER},preferences\nD1,23,113,\"['One', 'Two']\"", "line 2: .* not valid JSON"),
        ("a.json", [build_driver({"content": "One", "fine_each_time": 5})], "looks like penalty_amount"),
        ("a.csv", f'{HEADER},content,fine\nD1,23,113,One,"1,200"', "drivers.decimal=point"),
        ("a.json", [build_driver({"content": "One", "penalty_amout": 5})], "did you mean penalty_amount"),
        (
            "a.json",
            [build_driver("One", {"content": "Two", "penalty_amount": -5})],
            "preference 2: penalty_amount",
        ),
        ("a.json", [build_driver({"content": "One", "rule": {"kind": "nap"}})], "preference 1: rule"),
        (
            "a.json",
            [build_driver({"content": "One", "trigger": {"type": "third_rainy_day"}})],
            "trigger.type is unknown",
        ),
        ("a.json", [build_driver() | {"preferences": {"night": "One"}}], "unknown field 'preferences.night'"),
        ("a.json", '[{"id": 1, "lat": 1, "lat": 2}]', "lat is given twice"),
        ("a.json", [build_driver("x" * 2001)], "limit of 2,000 characters"),
        ("a.json", [build_driver(*map(str, range(201)))], "limit of 200 preferences"),
        ("a.json", '[{"driver_id": "\\ud800"}]', "cannot be read"),
        ("a.yaml", "- driver_id: 1\n  driver_id: 2", "line 1: driver_id is given twice"),
        ("a.yaml", "[" * 100_000, "nest"),
        ("a.yaml", "[" * 40 + "]" * 40, "nested deeper than the limit"),
        ("a.yaml", "&a [*a]", "counting each alias in full"),
        ("a.yaml", "- {id: 1, lat: 1, lng: 2}\n- {id: 2, lat: x, lng: 2}", "line 2: lat is not a number"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_read_drivers_rejects_invalid_file(write_and_read, name, content, message):
    with pytest.raises(FleetError, match=message):
        write_and_read(name, content)


@pytest.mark.parametrize("column", ["cost_per_mile", "Cost/mile (RMB)", "cost_per_mile_usd"])
def test_read_drivers_converts_cost_per_mile(write_and_read, column):
    (driver,) = write_and_read("a.csv", f"{HEADER},{column},odometer_km,cost_center\nD1,23,113,4.02336,9,7")
    assert driver.cost_per_km == pytest.approx(2.5)


@pytest.mark.parametrize("column", ["$/mile", "CPM", "operating_cost", "rate per mi", "每公里油费"])
def test_read_drivers_rejects_cost_that_the_default_would_replace(write_and_read, column):
    message = "looks like cost_per_km or cost_per_mile; convert"
    with pytest.raises(FleetError, match=message):
        write_and_read("a.csv", f"{HEADER},{column}\nD1,23,113,2")
    with pytest.raises(FleetError, match=f"line 3: .* {message}"):
        write_and_read("a.csv", f"{HEADER},cost_per_km,{column}\nD1,23,113,2,3\nD2,23,113,,3")


def test_read_drivers_rejects_fine_that_only_a_similar_column_gives(write_and_read):
    with pytest.raises(FleetError, match="line 3: fine_usd looks like penalty_amount"):
        write_and_read("a.csv", f"{HEADER},content,fine,fine_usd\nD1,23,113,One,70,10\nD2,23,113,Two,,10")


def test_read_drivers_reads_a_list_for_each_field(write_and_read):
    document = {"id": ["a", "b"], "lat": [23, 24], "lng": [113, 114]}
    assert [driver.current_lat for driver in write_and_read("a.json", document)] == [23, 24]
    with pytest.raises(FleetError, match="their lengths differ"):
        write_and_read("a.json", document | {"lat": [23]})


def test_read_drivers_rejects_too_many_drivers(write_and_read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DRIVERS", 2)
    with pytest.raises(FleetError, match="limit of 2 drivers"):
        write_and_read("a.json", [build_driver(driver_id=index) for index in range(3)])


@pytest.mark.parametrize("name", ["first", "0509", "0529", "0608"])
def test_read_drivers_matches_json_module_on_contest_drivers(shared, name):
    path = shared / f"contest/drivers/{name}.json"
    records = json.loads(path.read_bytes())
    for record in records:
        entries = record.get("preferences", [])
        record["preferences"] = [{"content": entry} if isinstance(entry, str) else entry for entry in entries]
        record["truck_length"] = record["truck_length"].removesuffix("米")
    assert read_drivers(path) == [Driver(**record) for record in records]
