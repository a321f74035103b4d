import pytest

from fleet.envs import PolicyAgent
from sims import api
from tests.envs.episodes import SMALL, make_aec_env, make_env, play_policy

SURGE = {"platform.pricing": "surge", "platform.commission": 0.1, "shippers": "responsive"}
SCENARIOS = [
    {},
    {"world": "private"},
    {"platform": "dispatch"},
    pytest.param({"world": "contest"}, marks=pytest.mark.slow),
    pytest.param(SURGE, marks=pytest.mark.slow),
    pytest.param({"cargo": "us", "days": 6, "supply.reservation_income": 60}, marks=pytest.mark.slow),
    pytest.param({"policy": "planner", "cargo.per_day": 400, "drivers.count": 6}, marks=pytest.mark.slow),
    pytest.param({"policy": "planner", "platform": "dispatch"}, marks=pytest.mark.slow),
]


@pytest.fixture(params=SCENARIOS, ids=str, scope="module")
def options_and_summary(request, tmp_path_factory):
    options = SMALL | request.param
    return options, api.run(options, engine="inline", out=str(tmp_path_factory.mktemp("run") / "run")).summary


def test_replayed_actions_give_the_digest_and_net_of_fleet_run(options_and_summary):
    options, summary = options_and_summary
    env = make_env(options, actions="full", randomize=False, driver_ids=["D0002"])
    actions, total_reward = play_policy(env, options["policy"])
    assert all(action in env.action_space for action in actions)
    assert total_reward == pytest.approx(summary["drivers"][1]["net"], abs=0.0051)
    env.reset()
    for action in actions:
        env.step(action)
    assert env.unwrapped.runner.compute_digest() == summary["digest"]


@pytest.mark.parametrize("driver_ids", [None, ["D0003", "D0001"]])
def test_aec_agents_give_the_digest_and_nets_of_fleet_run(options_and_summary, driver_ids):
    options, summary = options_and_summary
    env = make_aec_env(options, actions="full", randomize=False, driver_ids=driver_ids)
    env.reset()
    agents = {name: PolicyAgent(driver, options["policy"]) for name, driver in env.drivers.items()}
    totals, minutes = dict.fromkeys(agents, 0), []
    for name in env.agent_iter():
        _, reward, is_finished, _, info = env.last()
        totals[name] += reward
        minutes += [] if is_finished else [info["minute"]]
        env.step(None if is_finished else agents[name].select_action())
    assert env.runner.compute_digest() == summary["digest"]
    expected = {name: summary["drivers"][driver.driver_index]["net"] for name, driver in env.drivers.items()}
    assert totals == pytest.approx(expected, abs=0.0051)
    assert minutes == sorted(minutes)
