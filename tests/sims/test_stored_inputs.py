"""Resuming and replaying: with the stored dates, on another processor, and after a full disk."""

import errno
import json
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from fleet.domain import cargo as cargo_module
from fleet.generators import market as generator_module
from fleet.geo.coordinates import get_haversine_km
from fleet.io.options import CargoSettings
from fleet.io.region_files import load_region, write_region
from fleet.io.sources import load_cargo
from fleet.io.writing import write_cargo
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.cli import main
from sims.sweeps.job_hash import hash_scenario
from sims.sweeps.jobs import plan_jobs
from sims.sweeps.search_space import SearchSpace
from sims.workflows.manifest import build_manifest

SMALL_RUN = ["engine=inline", "policy=greedy", "drivers.count=2"]
GENERATED_CARGO = ["days=2", "cargo.per_day=300"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """A directory whose cargo.csv has two days of listings from May 4, and one listing on 3 earlier days."""
    monkeypatch.chdir(tmp_path)
    outliers = load_cargo(CargoSettings(per_day=1), date(2026, 4, 20), 3, 0).table
    table = pa.concat_tables([outliers, load_cargo(CargoSettings(per_day=200), date(2026, 5, 4), 2, 0).table])
    write_cargo(table.set_column(0, "cargo_id", [list(map(str, range(len(table))))]), "cargo.csv")


def read_json(path):
    return json.loads(Path(path).read_bytes())


def read_result(run):
    summary = read_json(Path(run, "summary.json"))
    return summary["start"], summary["days"], summary["digest"]


def make_unfinished(run):
    for path in [Path(run, "summary.json"), *Path(run).glob("*.parquet")]:
        path.unlink()


def make_legacy(run):
    """Rewrite a manifest as release 0.1.0 stored it."""
    manifest = read_json(Path(run, "run.json"))
    del manifest["portable_listings_crc32"]
    Path(run, "run.json").write_text(json.dumps(manifest))


def use_legacy_start(monkeypatch):
    monkeypatch.setattr(cargo_module, "_find_start_date", lambda table: date(2026, 4, 20))


def use_other_rounding(monkeypatch):
    """Change the last bit of every distance, as another processor may."""
    for module in (cargo_module, generator_module):
        monkeypatch.setattr(
            module, "get_haversine_km", lambda *args: np.nextafter(get_haversine_km(*args), 1e9)
        )


def test_run_stores_the_span_of_its_cargo_file():
    assert main(["run", *SMALL_RUN, "cargo.path=cargo.csv", "out=run"]) == 0
    assert read_result("run")[:2] == ("2026-05-04", 2)
    assert read_json("run/run.json")["options"]["days"] == 2


def test_legacy_run_keeps_its_dates_and_its_reading_of_the_file(monkeypatch):
    header, *lines = Path("cargo.csv").read_text("utf-8").splitlines()
    header = header.replace("trucks", "trailer_size")
    Path("cargo.csv").write_text("\n".join([header, *lines]), "utf-8")
    with monkeypatch.context() as patched:
        use_legacy_start(patched)
        patched.setattr("fleet.io.common_fields.reject_similar_columns", lambda *args: None)
        assert main(["run", *SMALL_RUN, "cargo.path=cargo.csv", "days=31", "out=run"]) == 0
    expected = read_result("run")
    assert expected[:2] == ("2026-04-20", 31)
    make_legacy("run")
    assert main(["replay", "run=run", "out=replayed"]) == 0
    make_unfinished("run")
    assert main(["resume", "run=run"]) == 0
    assert read_result("run") == read_result("replayed") == expected


def test_legacy_sweep_keeps_its_dates_in_every_job(monkeypatch):
    arguments = [*SMALL_RUN, "cargo.path=cargo.csv", "seed=0,1,2", "out=sweep"]
    with monkeypatch.context() as patched:
        use_legacy_start(patched)
        defaults = ["days=31", "world.speed_kmh=60", "world.detour=1", "world.round_positions=false"]
        assert main(["run", "-m", *arguments, *defaults]) == 0
    Path("sweep/sweep.json").write_text(json.dumps(read_json("sweep/sweep.json") | {"arguments": arguments}))
    expected = {job: read_result(job) for job in Path("sweep/jobs").iterdir()}
    for job in expected:
        make_legacy(job)
    _, unfinished_job, unstarted_job = expected
    make_unfinished(unfinished_job)
    shutil.rmtree(unstarted_job)
    assert main(["resume", "run=sweep"]) == 0
    assert {job: read_result(job) for job in Path("sweep/jobs").iterdir()} == expected


def test_job_hash_tells_default_days_from_31_only_for_a_cargo_file():
    for options, expected_count in (({}, 1), ({"cargo.path": "cargo.csv"}, 2)):
        jobs = plan_jobs(SearchSpace.from_arguments([]), [options, options | {"days": "31"}])
        assert len({job.subdirectory for job in jobs}) == expected_count


@pytest.mark.parametrize("is_legacy", [False, True])
@pytest.mark.parametrize("cargo_options", [GENERATED_CARGO, ["cargo.path=cargo.csv"]])
def test_replay_and_resume_accept_other_rounding(monkeypatch, cargo_options, is_legacy):
    assert main(["run", *SMALL_RUN, *cargo_options, "out=run"]) == 0
    expected = read_result("run")
    if is_legacy:
        make_legacy("run")
    use_other_rounding(monkeypatch)
    assert main(["replay", "run=run", "out=replayed"]) == 0
    make_unfinished("run")
    assert main(["resume", "run=run"]) == 0
    assert read_result("run") == expected


@pytest.mark.parametrize("is_legacy", [False, True])
def test_edited_region_file_is_rejected(monkeypatch, capsys, is_legacy):
    region = load_region("guangdong")
    write_region(region, "region.yaml")
    assert main(["run", *SMALL_RUN, *GENERATED_CARGO, "cargo.region=region.yaml", "out=run"]) == 0
    if is_legacy:
        make_legacy("run")
    use_other_rounding(monkeypatch)
    assert main(["replay", "run=run", "out=unchanged"]) == 0
    Path("region.yaml").unlink()
    write_region(region.model_copy(update={"fare_factor": {0.0: 1.0, 1.0: 1.1}}), "region.yaml")
    assert main(["replay", "run=run", "out=changed"]) == 2
    make_unfinished("run")
    assert main(["resume", "run=run"]) == 2
    assert capsys.readouterr().err.count("the cargo is not as it was") == 2


@pytest.mark.parametrize("name", ["steps.parquet", "report.html"])
def test_full_disk_names_the_path_and_resume_writes_the_report(monkeypatch, capsys, name):
    open_path = Path.open

    def open_on_full_disk(path, *args, **kwargs):
        if path.name.endswith(name):
            raise OSError(errno.ENOSPC, "No space left on device")  # as from write(), which names no file
        return open_path(path, *args, **kwargs)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "open", open_on_full_disk)
        assert main(["run", *SMALL_RUN, *GENERATED_CARGO, "out=run"]) == 2
    stderr = capsys.readouterr().err
    assert f"No space left on device: '{Path.cwd() / 'run' / name}'" in stderr
    assert "fleet resume run=run" in stderr
    assert main(["resume", "run=run"]) == 0
    assert read_result("run")[2][:8] in Path("run/report.html").read_text("utf-8")


def test_changed_model_weights_refuse_a_resume_and_change_the_job_hash(capsys):
    (weights_path := Path("weights/x.safetensors")).parent.mkdir()
    weights_path.write_bytes(b"first")
    options = {"days": 1, "cargo": {"per_day": 50}, "model": {"kind": "vllm", "name": "weights"}}
    scenario = Scenario.validate_input(options | {"policy": {"name": "greedy"}})
    RunDirectory("stopped").create_run(build_manifest(scenario, RunInputs.from_scenario(scenario)))
    first_hash = hash_scenario(scenario)

    weights_path.write_bytes(b"second")
    assert hash_scenario(scenario) != first_hash
    assert main(["resume", "run=stopped"]) == 2
    assert "the weights in weights have changed" in capsys.readouterr().err
