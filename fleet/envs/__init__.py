"""Reinforcement-learning environments on the synchronous `Simulator`. See docs/environments.md.

Importing this package registers `fleet/Driver-v0` with Gymnasium.
"""

import gymnasium

from fleet.envs.aec_env import make_aec_env
from fleet.envs.controlled_driver import Search
from fleet.envs.policy_agent import PolicyAgent

__all__ = ["PolicyAgent", "Search", "make_aec_env"]

# The environment raises ResetNeeded itself and passes `check_env`, so the wrappers would only cost time.
gymnasium.register(
    "fleet/Driver-v0", "fleet.envs.driver_env:DriverEnv", order_enforce=False, disable_env_checker=True
)
