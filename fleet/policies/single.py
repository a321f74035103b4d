"""The `single` policy: one model call chooses among the nearest listings, without the planner."""

from itertools import takewhile
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from fleet.domain.actions import DEFAULT_SEARCH_SIZE, MAX_SEARCH_SIZE, Action, Wait
from fleet.geo.travel import to_road_km
from fleet.model.prompts import Prompt, quote_text, truncate_lines
from fleet.policies.agent_session import AgentSession, format_clock_time
from fleet.policies.agent_settings import AgentSettings
from fleet.policies.offers import Offers
from fleet.policies.policy import Policy
from fleet.policies.view import View

_PROMPT = Prompt.from_file(Path(__file__).with_suffix(".txt"))
_TOKENS_PER_OPTION = 75
_WAIT_INDEX = -1
"""Represents the option to wait among the indexes of listings."""


class SingleSettings(AgentSettings):
    """The options of `policy=single`."""

    search_size: int = Field(DEFAULT_SEARCH_SIZE, ge=1, le=MAX_SEARCH_SIZE)
    """The number of listings that a search requests."""
    shown: int = Field(5, ge=1, le=12)
    """The number of listings in the prompt. They are the nearest that can be hauled."""
    idle_minutes: int = Field(120, ge=1)
    """The length of a wait, whether the model chooses it or a search finds nothing."""
    retries: int = Field(1, ge=0, le=5)
    """Retries after an invalid answer. Then the shown listing with the highest net is taken as a fallback."""

    @model_validator(mode="after")
    def _validate_prompt(self) -> Self:
        self.check_template(_PROMPT)
        return self


class Single(Policy):
    """Shows the model the nearest listings and the driver's unparsed sentences, and follows its ranking."""

    Settings = SingleSettings
    needs_model = True

    def __init__(self, settings: SingleSettings, view: View) -> None:
        super().__init__(settings, view)
        self._session = AgentSession(view, settings.retries, agent_settings=[(_PROMPT.name, settings)])

    async def decide(self) -> Action:
        view, wait = self.view, Wait(self.settings.idle_minutes)
        offers = Offers.of(view, await view.search(k=self.settings.search_size))
        shown_indexes = np.flatnonzero(offers.spare_minutes >= 0)[: self.settings.shown].tolist()
        if not shown_indexes:
            return wait
        result = await self._session.rank_items(
            "single",
            _PROMPT,
            [*shown_indexes, _WAIT_INDEX],
            lambda index: self._describe_option(offers, index),
            preferences=self._format_preferences(len(shown_indexes) + 1),
            cost_per_km=view.truck.cost_per_km,
            now=f"{view.context.clock.to_datetime(view.minute):%a %d %b %H:%M}",
        )
        scores = np.zeros(len(offers.listings))
        if result.answer is None:
            scores[shown_indexes] = offers.net_yuan[shown_indexes]
        else:
            preferred_indexes = list(takewhile(lambda index: index != _WAIT_INDEX, result.answer))
            scores[preferred_indexes] = np.arange(len(preferred_indexes), 0, -1)
        action = offers.best(scores) or wait
        self._session.record_trace("single", result, repr(action))
        return action

    def _format_preferences(self, option_count: int) -> str:
        """Quote the visible sentences, which share the tokens that `option_count` options leave."""
        max_tokens = self._session.get_remaining_tokens("single", _PROMPT) - _TOKENS_PER_OPTION * option_count
        # The quotes, the ellipsis and the newline of each sentence take 6 tokens.
        max_bytes = max(max_tokens // max(len(self.view.visible), 1) - 6, 60)
        sentences = [quote_text(preference.content, max_bytes) for preference in self.view.visible]
        return truncate_lines(sentences, max_tokens) or "none"

    def _describe_option(self, offers: Offers, index: int) -> str:
        if index == _WAIT_INDEX:
            return f"wait {self.settings.idle_minutes} minutes"
        listing, context = offers.listings[index], self.view.context
        category = quote_text(context.vocabulary.categories[listing["category"]], 24)
        return (
            f"{category}, fare {listing['price_yuan']:.0f}, empty {offers.pickup_km[index]:.0f} km, "
            f"haul {to_road_km(context.travel, listing['haul_km']):.0f} km, "
            f"free {format_clock_time(int(offers.ended[index]), self.view.minute)}"
        )
