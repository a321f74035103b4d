"""Handles a part of a region that its rule excludes, as in "no Guangzhou, except Panyu"."""

from dataclasses import dataclass

from fleet.geo.gazetteer import Place
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.context import ParseContext
from fleet.preferences.parser.tokens import ParseError, filter_tokens
from fleet.preferences.rules import Rule

_EXCLUSION_KINDS = frozenset(
    ("place", "except", "excepted", "but", "permit", "order", "of", "take", "go", "at")
)
"""An exclusion has no token of any other kind."""


@dataclass(frozen=True)
class RegionExclusion:
    """A clause that excludes places, with the market's names for them and for the regions around them."""

    clause: Clause
    excluded_names: tuple[str, ...]
    region_names: frozenset[str]

    def apply_to_rules(self, rules: list[Rule]) -> list[Rule]:
        """Exclude the places from the one rule that is about their region, or raise `ParseError`."""
        matches = [rule for rule in rules if self.region_names.intersection(rule.counted_orders.regions)]
        if len(matches) != 1 or matches[0].counted_orders.to_regions:
            raise ParseError(f"it is unclear which rule {self.clause.text!r} is an exception to")
        orders = matches[0].counted_orders
        orders = orders.model_copy(update={"except_regions": self.excluded_names + orders.except_regions})
        return [rule.model_copy(update={"orders": orders}) if rule is matches[0] else rule for rule in rules]


def find_region_exclusion(clauses: list[Clause], context: ParseContext) -> RegionExclusion | None:
    """Return the first clause that excepts or allows only places within an adjacent clause's regions."""
    for index, clause in enumerate(clauses):
        is_exception = clause.has_kind("except", "excepted")
        is_only_places = clause.has_kind("place") and clause.kinds <= _EXCLUSION_KINDS
        if not is_only_places or is_exception == clause.has_kind("permit"):
            continue
        excluded = _list_places(clause)
        for neighbour in clauses[max(index - 1, 0) : index + 2]:
            is_rule = neighbour.is_refusal or (is_exception and neighbour.stance == "only")
            regions = [region for place in excluded if (region := _find_region(place, neighbour))]
            if is_rule and len(regions) == len(excluded) and not neighbour.has_kind("leave", "other"):
                region_names = frozenset(context.list_market_names(regions))
                return RegionExclusion(clause, context.list_market_names(excluded), region_names)
    return None


def _list_places(clause: Clause) -> list[Place]:
    return [place for token in filter_tokens(clause.tokens, "place") for place in token.places]


def _find_region(place: Place, clause: Clause) -> Place | None:
    """Return the first place in `clause` that strictly contains `place`."""
    regions = (region for region in _list_places(clause) if region != place)
    return next((region for region in regions if region.contains_place(place)), None)
