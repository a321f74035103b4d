"""Parses every preference of a fleet before its run starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from fleet.core.errors import FleetError
from fleet.domain.clock import NEVER, Clock
from fleet.domain.world_settings import WorldSettings
from fleet.preferences.drivers import Driver, PreferenceRecord
from fleet.preferences.parser.lexicon import DEFAULT_WORLD, Lexicon
from fleet.preferences.parser.restatement.fallback import SentenceTask, restate_refusals
from fleet.preferences.parser.sentences import ParsedSentence, Sentence, SentenceParser
from fleet.preferences.parser.typed_rules import MarketNameResolver
from fleet.preferences.parser.values import Point
from fleet.preferences.period_caps import PeriodCaps
from fleet.preferences.rule_sets import ParsedPreference, RuleSet
from fleet.preferences.rules import OrderFilter, Rule

if TYPE_CHECKING:  # Importing these loads PyArrow and the HTTP client.
    from fleet.domain.cargo import Cargo
    from fleet.model.blocking import BlockingClient

REFUSAL_ADVICE = (
    "Reword it, add a typed `rule`, configure a model (model=vllm or model=endpoint), "
    "or set drivers.unreadable=ignore"
)


@dataclass(frozen=True)
class ParseResult:
    """One preference after parsing."""

    preference: ParsedPreference
    refusal_reason: str
    """Why the sentence was refused, or an empty string."""

    @property
    def is_unscorable(self) -> bool:
        """Whether the sentence was refused and has no typed rule, so that the scorer has no rule for it."""
        return self.preference.ground_truth.source == "unread"


def parse_fleet_preferences(
    drivers: Sequence[Driver],
    cargo: "Cargo | None",
    clock: Clock,
    *,
    world: WorldSettings = DEFAULT_WORLD,
    unreadable: Literal["stop", "ignore"] = "stop",
    model: "BlockingClient | None" = None,
) -> list[tuple[ParsedPreference, ...]]:
    """Return each driver's parsed preferences, in the order of the drivers file.

    Args:
        drivers: The records of the drivers file.
        cargo: The market whose categories and places the rules should name, or None for the built-in names.
        clock: The run's calendar.
        world: The run's world. The contest's prorates no single month, and judges no region by coordinates.
        unreadable: Whether a refused sentence with no typed rule is an error, or is kept without rules.
        model: A model that may restate the sentences that the parser refuses.

    Raises:
        FleetError: A sentence with no typed rule is refused and `unreadable` is "stop", or a typed rule names
            an unknown category or place.
    """
    fleet_results = parse_driver_preferences(drivers, cargo, clock, world, model)
    pairs = zip(drivers, fleet_results, strict=True)
    failures = [(driver, result) for driver, results in pairs for result in results if result.is_unscorable]
    if failures and unreadable == "stop":
        driver, result = failures[0]
        hint = f" `fleet rules` lists all {len(failures)} such sentences." if len(failures) > 1 else ""
        raise FleetError(
            f"driver {driver.driver_id}: cannot read {result.preference.content[:200]!r}:"
            f" {result.refusal_reason}. {REFUSAL_ADVICE}.{hint}"
        )
    return [tuple(result.preference for result in results) for results in fleet_results]


def parse_driver_preferences(
    drivers: Sequence[Driver],
    cargo: "Cargo | None",
    clock: Clock,
    world: WorldSettings,
    model: "BlockingClient | None" = None,
    use_cache: bool = True,
) -> list[list[ParseResult]]:
    """Parse as `parse_fleet_preferences` does, but return each refusal's reason instead of raising it.

    With `use_cache`, the model's answers are read from and written to the disk cache.
    """
    if not any(driver.preferences for driver in drivers):
        return [[] for _ in drivers]
    lexicon = Lexicon(cargo, world)
    parser, resolver = SentenceParser(lexicon, clock), MarketNameResolver(lexicon)
    fleet_tasks = [_parse_sentences(driver, parser, clock) for driver in drivers]
    if model:
        restate_refusals([task for tasks in fleet_tasks for task in tasks], parser, model, use_cache)
    fleet_results = []
    for driver, tasks in zip(drivers, fleet_tasks, strict=True):
        pairs = zip(driver.preferences, tasks, strict=True)
        try:
            results = [_build_result(record, task.parsed, resolver, clock, world) for record, task in pairs]
            fleet_results.append(results)
        except FleetError as error:
            raise FleetError(f"driver {driver.driver_id}: {error}") from None
    return fleet_results


def _parse_sentences(driver: Driver, parser: SentenceParser, clock: Clock) -> list[SentenceTask]:
    start_point, sentences = Point(driver.current_lat, driver.current_lng), []
    for record in driver.preferences:
        today = max(record.start_time.date(), clock.start) if record.start_time else clock.start
        sentences.append(Sentence(record.content, today))
    parse = partial(parser.parse_sentence, driver_sentences=sentences, start_point=start_point)
    return [SentenceTask(sentence, sentences, start_point, parse(sentence)) for sentence in sentences]


def _build_result(
    record: PreferenceRecord,
    sentence: ParsedSentence,
    resolver: MarketNameResolver,
    clock: Clock,
    world: WorldSettings,
) -> ParseResult:
    """Combine a parsed sentence with its record's fine, caps, trigger, typed rule and visibility."""
    is_fined = any(rule.fine_yuan is not None or rule.fare_share for rule in sentence.rules)
    if sentence.caps and not is_fined and record.penalty_amount is None and record.rule is None:
        sentence = ParsedSentence(refusal_reason="it states a maximum of its fines, but no fine")
    trigger = record.trigger and resolver.resolve_filter(record.trigger)
    rules = tuple(rule.map_filters(resolver.mark_coordinate_regions) for rule in sentence.rules)
    rule_set = _build_rule_set(record, replace(sentence, rules=rules), trigger)
    rule_set = replace(rule_set, owes_full_month=True) if world.kind == "contest" else rule_set
    ground_truth = parsed = rule_set if rules else RuleSet(source="unread")
    if record.rule is not None:
        typed_rules = [rule.map_filters(resolver.resolve_filter) for rule in record.rule]
        _check_inherited_fine(record, typed_rules, rules)
        ground_truth = replace(rule_set, rules=_apply_trigger(typed_rules, trigger), source="typed")
    visible_from = clock.to_minute(record.start_time) if record.start_time else 0
    visible_until = clock.to_minute(record.end_time) if record.end_time else NEVER
    preference = ParsedPreference(record.content, parsed, ground_truth, visible_from, visible_until)
    return ParseResult(preference, sentence.refusal_reason)


def _check_inherited_fine(record: PreferenceRecord, typed: list[Rule], parsed: tuple[Rule, ...]) -> None:
    """Raise FleetError if a typed rule would take the sentence's fine without the unit of that fine."""
    stated_units = {"fare" if rule.fare_share else rule.fine_per for rule in parsed}
    for rule in typed if parsed and record.penalty_amount is None else ():
        if rule.fine_yuan is None and rule.fare_share is None and rule.fine_per not in stated_units:
            raise FleetError(
                f"the typed rule '{rule}' has no fine, and that of {record.content[:200]!r}"
                " is in another unit; set penalty_amount, or the rule's fare_share or fine_per"
            )


def _build_rule_set(record: PreferenceRecord, parsed: ParsedSentence, trigger: OrderFilter | None) -> RuleSet:
    """Return the sentence's rules with their fine and caps.

    `penalty_amount` overrides a single stated sum. Several stated sums each stay with their rule, as do a
    share of the fare and a presence rule's fine per minute.
    """
    rules = list(parsed.rules)
    stated_fines = {rule.fine_yuan for rule in rules if rule.kind != "presence"} - {None}
    fine_yuan = record.penalty_amount
    has_constraint = fine_yuan is None and any(rule.fine_yuan is None for rule in rules)
    if len(stated_fines) == 1 and not has_constraint:
        fine_yuan = stated_fines.pop() if fine_yuan is None else fine_yuan
        no_fine = {"fine_yuan": None}
        rules = [rule if rule.kind == "presence" else rule.model_copy(update=no_fine) for rule in rules]
    caps_yuan = {
        period: cap.amount * (fine_yuan or 0.0) if cap.is_count else cap.amount
        for period, cap in parsed.caps.items()
    }
    given_caps = record.period_caps._asdict() | {"run": record.penalty_cap}
    caps_yuan |= {period: cap_yuan for period, cap_yuan in given_caps.items() if cap_yuan is not None}
    cap_yuan = caps_yuan.pop("run", None)
    return RuleSet(
        _apply_trigger(rules, trigger), fine_yuan, cap_yuan, parsed.source, PeriodCaps(**caps_yuan)
    )


def _apply_trigger(rules: list[Rule], trigger: OrderFilter | None) -> tuple[Rule, ...]:
    return tuple(rule.model_copy(update={"after": trigger}) if trigger else rule for rule in rules)
