"""A controlled driver as the Gymnasium and PettingZoo environments present it: vectors, masks and text."""

import numpy as np
from gymnasium import spaces

from fleet.envs.action_spaces import NO_ROW, DiscreteActions, EnvAction, FullActions
from fleet.envs.controlled_driver import Command, ControlledDriver
from fleet.envs.ledger_cache import LedgerCache
from fleet.envs.observations import Observer, get_observation_size
from fleet.envs.settings import EnvSettings

Info = dict[str, object]


def create_actions(settings: EnvSettings) -> DiscreteActions | FullActions:
    return DiscreteActions(settings.candidate_count) if settings.actions == "discrete" else FullActions()


def create_observation_space(settings: EnvSettings) -> spaces.Box:
    return spaces.Box(-1, 1, (get_observation_size(settings.candidate_count),), np.float32)


def render_text(text: str, render_mode: str | None) -> str | None:
    """Return `text` in the mode `ansi`, and print it in the mode `human`."""
    if render_mode == "human":
        print(text)
    return text if render_mode == "ansi" else None


class Learner:
    """Converts between one driver's commands and state, and the elements of an environment's spaces."""

    def __init__(
        self,
        driver: ControlledDriver,
        actions: DiscreteActions | FullActions,
        candidate_count: int,
        ledgers: LedgerCache,
    ) -> None:
        self.driver, self._actions = driver, actions
        self._observer = Observer(driver.view, candidate_count, ledgers)

    def decode_action(self, action: EnvAction) -> Command:
        """Return the command for an element of the action space. A command is returned unchanged."""
        if isinstance(action, Command):
            return action
        return self._actions.decode_action(action, self._observer, self.driver.view)

    def build_mask(self) -> np.ndarray:
        """Return 1 for each discrete action that is available, and 0 for the others."""
        if not isinstance(self._actions, DiscreteActions):
            raise RuntimeError("only actions='discrete' has an action mask")
        return self._actions.build_mask(self._observer)

    def observe_driver(self) -> tuple[np.ndarray, Info]:
        """Return the observation and the info. Call this once after each command."""
        driver, observer = self.driver, self._observer
        observation = observer.build_observation(driver.listings)
        info: Info = {"minute": driver.view.minute}
        if isinstance(self._actions, DiscreteActions):
            info["action_mask"] = self._actions.build_mask(observer)
        else:
            info["rows"] = observer.list_candidate_rows(NO_ROW)
        if driver.is_finished:
            info |= driver.earnings._asdict()
            if error := driver.error:
                info["error"] = error
        return observation, info

    def format_state(self) -> str:
        """Return the driver's time, position, earnings, preferences and candidates as lines of text."""
        driver, view, context = self.driver, self.driver.view, self.driver.view.context
        local_time, currency = context.clock.to_datetime(view.minute), context.world.currency
        lines = [
            f"{view.truck.driver_id} at {view.lat:.3f}, {view.lng:.3f} on {local_time:%a %Y-%m-%d %H:%M},"
            f" net {driver.total_reward:,.2f} {currency}{', finished' * driver.is_finished}",
            *(f"  preference: {preference.content}" for preference in view.visible),
        ]
        for index, step in enumerate(self._observer.candidate_steps):
            listing = step["listing"]
            lane = " to ".join(context.vocabulary.places[listing[end]] for end in ("origin", "destination"))
            lines.append(
                f"  {index}: row {listing['row']}, {lane}, {listing['price_yuan']:,.2f} {currency},"
                f" {step['deadhead_km']:.0f} km empty, {step['haul_km']:.0f} km loaded,"
                f" {step['ended'] - step['acted']} min"
            )
        return "\n".join(lines)
