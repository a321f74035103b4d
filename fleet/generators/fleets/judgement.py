"""Giving generated drivers a preference that needs judgement, whose true rule is over loads' properties."""

from collections.abc import Sequence
from random import Random

from fleet.generators.fleets.profiles import MarketProfile
from fleet.generators.notes import Phrasing
from fleet.preferences.drivers import PreferenceRecord
from fleet.preferences.rules import OrderFilter
from fleet.preferences.rules.limit import Limit

_REFERENCE_FINES_YUAN = (200, 300, 400, 500)


def sample_judgement_preference(
    rng: Random, market: MarketProfile, phrasings: Sequence[Phrasing]
) -> PreferenceRecord | None:
    """Return one of the `preference` phrasings in the market's language, or None if there is none."""
    candidates = [item for item in phrasings if (item.kind, item.language) == ("preference", market.language)]
    if not candidates:
        return None
    text, effect = rng.choice(candidates).render_text(rng)
    rules = (Limit(orders=OrderFilter(properties=effect.properties)),) if effect.properties else ()
    fine_yuan = market.scale_money(rng.choice(_REFERENCE_FINES_YUAN))
    return PreferenceRecord(content=text, penalty_amount=fine_yuan, rule=rules)
