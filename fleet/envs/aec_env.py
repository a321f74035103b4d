"""The PettingZoo environment, in which several controlled drivers decide in order of simulated time."""

from collections.abc import Mapping
from operator import attrgetter

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from fleet.envs.action_spaces import EnvAction
from fleet.envs.controlled_driver import ControlledDriver
from fleet.envs.episode import EpisodeRunner
from fleet.envs.learner import Info, Learner, create_actions, create_observation_space, render_text
from fleet.envs.settings import parse_env_options


class FleetEnv(AECEnv[str, np.ndarray, EnvAction]):
    """A fleet's run. The agent `driver_N` is the driver at index N of the fleet. See `make_aec_env`.

    Attributes:
        runner: Runs the episodes, and computes their digests.
        drivers: The episode's controlled drivers, by agent.
    """

    metadata = {"name": "fleet_v0", "render_modes": ["ansi", "human"], "is_parallelizable": False}  # noqa: RUF012

    def __init__(self, options: Mapping[str, object]) -> None:
        settings, scenario = parse_env_options(options)
        self.runner, self._settings = EpisodeRunner(scenario), settings
        self._driver_ids = self.runner.select_driver_ids(settings.driver_ids)
        self._actions, self.render_mode = create_actions(settings), settings.render_mode
        indexes = map(self.runner.find_driver_index, self._driver_ids)
        self._agents_by_index = {index: f"driver_{index}" for index in indexes}
        self.possible_agents = list(self._agents_by_index.values())
        self.action_spaces = {agent: self._actions.create_space() for agent in self.possible_agents}
        self.observation_spaces = {
            agent: create_observation_space(settings) for agent in self.possible_agents
        }
        self._rng, _ = seeding.np_random()

    def observation_space(self, agent: str) -> spaces.Space[np.ndarray]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[EnvAction]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, object] | None = None) -> None:
        if seed is not None:
            self._rng, _ = seeding.np_random(seed)
        settings, self.agents = self._settings, list(self.possible_agents)
        rng = self._rng if settings.randomize else None
        drivers = self.runner.start_drivers(self._driver_ids, rng, settings.automatic_search_size)
        self.drivers: dict[str, ControlledDriver] = dict(zip(self.agents, drivers, strict=True))
        self._learners = {
            agent: Learner(driver, self._actions, settings.candidate_count, self.runner.ledgers)
            for agent, driver in self.drivers.items()
        }
        self.rewards, self._cumulative_rewards = (
            dict.fromkeys(self.agents, 0.0),
            dict.fromkeys(self.agents, 0.0),
        )
        self.terminations, self.truncations = (
            dict.fromkeys(self.agents, False),
            dict.fromkeys(self.agents, False),
        )
        self._observations: dict[str, np.ndarray] = {}
        self._skip_agent_selection, self.infos = None, {}
        self._rewarded_agents: list[str] = []
        self._finished_count = 0
        for agent, learner in self._learners.items():
            self._observations[agent], self.infos[agent] = learner.observe_driver()
        self._select_next_agent()

    def step(self, action: EnvAction) -> None:
        """Apply the selected agent's action, and simulate until any agent must decide."""
        if self.terminations[agent := self.agent_selection]:
            self._was_dead_step(action)
            return
        learner = self._learners[agent]
        learner.driver.submit_command(learner.decode_action(action))
        self._cumulative_rewards[agent] = 0.0
        self._select_next_agent()

    def observe(self, agent: str) -> np.ndarray:
        """Return what `agent` observed when it was last selected."""
        return self._observations[agent]

    def render(self) -> str | None:
        return render_text(self._learners[self.agent_selection].format_state(), self.render_mode)

    def close(self) -> None:
        self.runner.close()

    def _select_next_agent(self) -> None:
        """Update the next agent to decide, and select it after any agents that have finished meanwhile."""
        for agent in self._rewarded_agents:
            if agent in self.rewards:
                self.rewards[agent] = 0.0
        self._rewarded_agents = []
        if driver := self.runner.advance():
            self.agent_selection = self._agents_by_index[driver.driver_index]
            self._update_agent(self.agent_selection)
        if self.runner.finished_count > self._finished_count:
            self._finished_count = self.runner.finished_count
            for agent in self.agents:
                if self.drivers[agent].is_finished:
                    self.terminations[agent] = True
                    self._update_agent(agent)
            self._deads_step_first()
        if self.render_mode == "human":
            self.render()

    def _update_agent(self, agent: str) -> None:
        learner = self._learners[agent]
        self.rewards[agent] = self._cumulative_rewards[agent] = learner.driver.collect_reward()
        self._observations[agent], self.infos[agent] = learner.observe_driver()
        self._rewarded_agents.append(agent)


class _FastOrderEnforcingWrapper(OrderEnforcingWrapper[str, np.ndarray, EnvAction]):
    """Bypasses the slow `__getattr__` of the base class for the attributes that each step reads."""

    agents = property(attrgetter("env.agents"))
    agent_selection = property(attrgetter("env.agent_selection"))

    def last(self, observe: bool = True) -> tuple[np.ndarray | None, float, bool, bool, Info]:
        return self.env.last(observe) if self._has_reset else super().last(observe)


def make_aec_env(
    options: Mapping[str, object] | None = None, **keyword_options: object
) -> AECEnv[str, np.ndarray, EnvAction]:
    """Return a PettingZoo AEC environment that controls `driver_ids`, or by default the whole fleet.

    Args:
        options: The fields of `EnvSettings`, and the options of `fleet run` as `compose_scenario` takes them.
        **keyword_options: Further options.

    Raises:
        FleetError: An option or an input is invalid.
    """
    return _FastOrderEnforcingWrapper(FleetEnv({**(options or {}), **keyword_options}))
