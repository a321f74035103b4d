"""Train MaskablePPO on 8 markets and test it on others: python examples/ppo.py [STEPS TEST_MARKETS]"""

import sys
from functools import partial

import gymnasium
from sb3_contrib import MaskablePPO
from scipy.stats import ttest_rel
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from fleet.envs import PolicyAgent


def measure_net(seed, policy):  # the net of the first driver of `fleet run seed=SEED`
    env = make_env(seed=seed, randomize=False, actions="discrete" if policy == "ppo" else "full")
    observation, info = env.reset()
    agent = None if policy == "ppo" else PolicyAgent(env.unwrapped.driver, policy)
    while "net" not in info:
        options = {"action_masks": info.get("action_mask"), "deterministic": True}
        action = agent.select_action() if agent else model.predict(observation, **options)[0]
        observation, _, _, _, info = env.step(action)
    return info["net"]


step_count, market_count = map(int, sys.argv[1:] or (150_000, 20))
# `greedy` and `hourly` ignore preferences and would be fined, so a fair comparison has none.
scenario = {"days": 14, "world": "private", "drivers.preferences": False}
make_env = partial(gymnasium.make, "fleet/Driver-v0", options=scenario)
envs = VecNormalize(DummyVecEnv([partial(make_env, seed=seed) for seed in range(8)]), norm_obs=False)
settings = {"gamma": 1.0, "gae_lambda": 0.7, "n_steps": 256, "batch_size": 256, "learning_rate": 1e-3}
model = MaskablePPO("MlpPolicy", envs, seed=0, device="cpu", **settings).learn(step_count)

test_seeds = range(1000, 1000 + market_count)
ppo_nets = [measure_net(seed, "ppo") for seed in test_seeds]
print(f"ppo: mean net {sum(ppo_nets) / market_count:.0f}")
for baseline in ("greedy", "hourly", "planner"):
    nets = [measure_net(seed, baseline) for seed in test_seeds]
    low, high = ttest_rel(ppo_nets, nets).confidence_interval()
    print(f"{baseline}: mean net {sum(nets) / market_count:.0f}, ppo's gain {low:+.0f} to {high:+.0f} (95%)")
