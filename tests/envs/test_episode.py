import pytest

from fleet.core.errors import FleetError
from fleet.domain.actions import Wait
from fleet.envs import Search
from fleet.envs.episode import EpisodeRunner
from fleet.market.index import SpatiotemporalIndex
from fleet.policies.greedy import Greedy, GreedySettings
from fleet.scenario.composition import compose_scenario
from fleet.scenario.inputs import RunInputs
from tests.envs.episodes import SMALL


@pytest.fixture(scope="module")
def runner():
    return EpisodeRunner(compose_scenario(SMALL))


def play_greedy(runner, seed):
    driver = runner.start_episode(seed)
    policy = Greedy(GreedySettings(), driver.view)
    while not driver.is_finished:
        driver.act(driver.run(policy.decide()))
    return runner.compute_digest()


@pytest.mark.parametrize("world", ["shared", "private"])
def test_episode_depends_only_on_its_seed(world):
    runner = EpisodeRunner(compose_scenario(SMALL | {"world": world}))
    digests = [play_greedy(runner, seed) for seed in (None, 1, 2, 3)]
    assert len(set(digests)) == 4
    runner.start_episode(9).act(Search())  # an abandoned episode leaves nothing behind
    assert [play_greedy(runner, seed) for seed in (None, 1, 2, 3)] == digests


def test_reset_neither_indexes_nor_parses(runner, monkeypatch):
    monkeypatch.delattr(SpatiotemporalIndex, "__init__")
    monkeypatch.delattr(RunInputs, "parse_preferences")
    assert runner.start_episode(5).view.minute == 0


def test_exception_in_awaitable_reaches_caller_and_driver_continues(runner):
    driver = runner.start_episode(0)
    driver.act(Wait(600))
    with pytest.raises(ValueError, match="not a latitude"):
        driver.run(driver.view.search(100, 0))
    assert len(driver.run(driver.view.search(k=5))) == 5
    assert driver.view.minute == 601


def test_ended_episode_rejects_commands(runner):
    finished = runner.start_episode(0)
    finished.act(Wait(10_000))
    abandoned = runner.start_episode(0)
    current = runner.start_episode(0)
    for driver in (finished, abandoned):
        with pytest.raises(RuntimeError, match="episode has ended"):
            driver.act(Wait(1))
    with pytest.raises(TypeError, match="not 3"):
        current.act(3)
    with pytest.raises(RuntimeError, match="every controlled driver has finished"):
        runner.compute_digest()


def test_unknown_driver_is_named(runner):
    with pytest.raises(FleetError, match=r"driver_id='D001'.*D0001"):
        runner.start_episode(0, "D001")


def test_failed_background_driver_gives_warning(tmp_path):
    path = tmp_path / "failing.py"
    path.write_text(
        "from fleet.policies.policy import Policy\n"
        "class Failing(Policy):\n"
        "    async def decide(self): raise KeyError('absent')\n"
    )
    driver = EpisodeRunner(compose_scenario(SMALL | {"policy": path})).start_episode()
    with pytest.warns(RuntimeWarning, match="background driver D0002 was dropped: KeyError"):
        driver.act(Wait(10_000))
