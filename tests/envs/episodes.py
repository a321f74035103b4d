"""Small scenarios, and loops that play whole episodes."""

import gymnasium

import fleet.envs

SMALL = {"days": 3, "cargo.per_day": 1500, "drivers.count": 3, "policy": "greedy"}


def make_env(options=None, **keyword_options):
    return gymnasium.make("fleet/Driver-v0", options=SMALL | (options or {}), **keyword_options)


def make_aec_env(options=None, **keyword_options):
    return fleet.envs.make_aec_env(SMALL | (options or {}), **keyword_options)


def play_random_episode(env, seed):
    """Return each step's (observation, reward, info), with a reward of 0 for the reset."""
    observation, info = env.reset(seed=seed)
    env.action_space.seed(seed)
    transitions, is_finished = [(observation, 0.0, info)], False
    while not is_finished:
        action = env.action_space.sample(info.get("action_mask"))
        observation, reward, is_finished, _, info = env.step(action)
        transitions.append((observation, reward, info))
    return transitions


def play_policy(env, policy):
    """Return the actions that `policy` selects in one episode, and the sum of its rewards."""
    env.reset()
    agent, actions, total_reward, is_finished = (
        fleet.envs.PolicyAgent(env.unwrapped.driver, policy),
        [],
        0,
        False,
    )
    while not is_finished:
        actions.append(agent.select_action())
        _, reward, is_finished, _, _ = env.step(actions[-1])
        total_reward += reward
    return actions, total_reward
