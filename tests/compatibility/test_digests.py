"""The digests of the scenarios in scenarios.txt: those of release 0.1.0, unless a policy has been revised.

A failure means that decisions have changed. If that is intended, raise the policy's `revision`, so that
stored runs are not resumed or replayed wrongly, and put the new digests in revised_digests.txt.
"""

from pathlib import Path

import pytest

from actors.session import open_ray_session
from sims import api
from sims.cli import main


def read_digests(name):
    lines = Path(__file__).parent.joinpath(name).read_text().splitlines()
    return {options: digest for digest, options in (line.split(" ", 1) for line in lines)}


EXPECTED_DIGESTS = read_digests("release-0.1.0/digests.txt") | read_digests("revised_digests.txt")


def compute_digest(options, *engine_options):
    files = ["cargo.path=cargo.csv.gz", "drivers.path=drivers.yaml"]
    assert main(["run", *files, *options.split(), *engine_options, "out=scenario"]) == 0
    return api.open_run("scenario").summary["digest"]


@pytest.fixture(scope="module")
def ray_session():
    with open_ray_session():
        yield


@pytest.mark.parametrize("options", EXPECTED_DIGESTS)
def test_inline_run_has_recorded_digest(release, options):
    assert compute_digest(options, "engine=inline") == EXPECTED_DIGESTS[options]


@pytest.mark.slow
@pytest.mark.parametrize("options", EXPECTED_DIGESTS)
def test_ray_run_has_recorded_digest(release, ray_session, options):
    # Ray's workers keep the working directory in which the session started.
    absolute_options = options.replace("policy.history=", f"policy.history={release}/")
    digest = compute_digest(absolute_options, "engine=ray", "engine.drivers_per_actor=20")
    assert digest == EXPECTED_DIGESTS[options]
