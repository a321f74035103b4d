"""`fleet/Driver-v0`: the Gymnasium environment of one learner among background policies."""

from collections.abc import Mapping

import gymnasium
import numpy as np

from fleet.envs.action_spaces import EnvAction
from fleet.envs.controlled_driver import ControlledDriver
from fleet.envs.episode import EpisodeRunner
from fleet.envs.learner import Info, Learner, create_actions, create_observation_space, render_text
from fleet.envs.settings import apply_single_driver_default, parse_env_options


class DriverEnv(gymnasium.Env[np.ndarray, EnvAction]):
    """One driver's run. The rewards are in the run's currency, and add up to the scorer's net.

    The market is private by default. An option such as `policy` or `world=shared` adds the other drivers.

    Args:
        options: The fields of `EnvSettings`, and the options of `fleet run` as `compose_scenario` takes them.
        **keyword_options: Further options.

    Attributes:
        runner: Runs the episodes, and computes their digests.

    Raises:
        FleetError: An option or an input is invalid.
    """

    metadata = {"render_modes": ["ansi", "human"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, options: Mapping[str, object] | None = None, **keyword_options: object) -> None:
        options = apply_single_driver_default({**(options or {}), **keyword_options})
        settings, scenario = parse_env_options(options)
        self.runner, self._settings = EpisodeRunner(scenario), settings
        self._driver_ids = self.runner.select_driver_ids(settings.driver_ids)
        self._actions, self.render_mode = create_actions(settings), settings.render_mode
        self.action_space = self._actions.create_space()
        self.observation_space = create_observation_space(settings)
        self._learner: Learner | None = None

    @property
    def driver(self) -> ControlledDriver:
        """The episode's driver, with its `view`, its latest `listings` and, at the end, its `score`."""
        return self._get_learner().driver

    def reset(
        self, *, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[np.ndarray, Info]:
        """Start an episode. `options` may name its `driver_id`."""
        super().reset(seed=seed)
        settings = self._settings
        rng = self.np_random if settings.randomize else None
        drawn_id = self._driver_ids[rng.integers(len(self._driver_ids)) if rng else 0]
        driver_id = str((options or {}).get("driver_id", drawn_id))
        driver = self.runner.start_episode(rng, driver_id, settings.automatic_search_size)
        self._learner = Learner(driver, self._actions, settings.candidate_count, self.runner.ledgers)
        observation, info = self._learner.observe_driver()
        if self.render_mode == "human":
            self.render()
        return observation, info | {"driver_id": driver_id}

    def step(self, action: EnvAction) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Apply an element of `action_space`, or a `Take`, `Wait`, `Reposition` or `Search`."""
        learner = self._get_learner()
        reward = learner.driver.act(learner.decode_action(action))
        observation, info = learner.observe_driver()
        if self.render_mode == "human":
            self.render()
        return observation, reward, learner.driver.is_finished, False, info

    def action_masks(self) -> np.ndarray:
        """Return whether each discrete action is available. sb3-contrib calls this by name."""
        return self._get_learner().build_mask().view(bool)

    def render(self) -> str | None:
        return render_text(self._get_learner().format_state(), self.render_mode)

    def close(self) -> None:
        self.runner.close()

    def _get_learner(self) -> Learner:
        if self._learner is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return self._learner
