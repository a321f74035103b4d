"""The implementation of a packed agent's `ModelDecisionService`, which entry.txt delegates to."""

import asyncio
import fcntl
import inspect
import json
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from fleet.contest.adapter.listing_cache import ListingCache
from fleet.contest.adapter.manifest import PACK_FILE, PackManifest
from fleet.contest.adapter.view import (
    CONTEST_MODEL_SETTINGS,
    ContestApiView,
    VocabularyChangedError,
    build_kit_replicas,
)
from fleet.core.cache import get_cache_directory
from fleet.domain.actions import DEFAULT_SEARCH_SIZE, Action, Reposition, Wait
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.kit_rounding import round_target
from fleet.domain.records import Outcome
from fleet.domain.run_context import RunContext
from fleet.domain.world_settings import WorldSettings
from fleet.io.drivers import normalize_trigger
from fleet.model.blocking import BlockingClient
from fleet.policies.contest.formats import PREFERENCE_KEYS, encode_action
from fleet.policies.contest.host import ContestJson, SimulationApiPort
from fleet.policies.policy import Policy
from fleet.policies.registry import PolicySpec
from fleet.policies.view import DriverPreference, Truck
from fleet.preferences.drivers import Driver, PreferenceRecord
from fleet.preferences.parser import parse_fleet_preferences
from fleet.preferences.rule_sets import list_named_cargo_ids


class PackedPolicyService:
    """Decides for every driver that the kit asks about, with the policy in the agent's `pack.json`."""

    def __init__(self, api: SimulationApiPort, agent_directory: Path) -> None:
        self._api = api
        manifest = PackManifest.validate_input(json.loads((agent_directory / PACK_FILE).read_bytes()))
        self._manifest = _fit_search_size(manifest, api)
        self._adapters: dict[str, DriverAdapter] = {}
        # If each driver has its own process, one of them compiles the kernels while the others wait.
        with (get_cache_directory("packs") / "compiling").open("w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            PolicySpec(self._manifest.policy, self._manifest.settings).prepare_policy()

    def decide_action(self, driver_id: str) -> ContestJson:
        """Return the driver's next action. If the kit's clock has gone back, the driver starts a new run."""
        status, adapter = self._api.get_driver_status(driver_id), self._adapters.get(driver_id)
        if adapter is None or status["simulation_progress_minutes"] < adapter.view.step_start_minute:
            adapter = self._adapters[driver_id] = DriverAdapter(self._api, self._manifest, status)
        return adapter.decide_action(status)


class DriverAdapter:
    """Runs one driver's policy a step at a time. `status` is a result of the kit's `get_driver_status`."""

    def __init__(self, api: SimulationApiPort, manifest: PackManifest, status: ContestJson) -> None:
        wall_time = datetime.fromisoformat(status["simulation_wall_time"])
        start_time = wall_time - timedelta(minutes=status["simulation_progress_minutes"])
        clock = Clock(start_time.date(), manifest.days)
        self._api, self._manifest, self._cache = api, manifest, ListingCache(manifest.names, clock)
        driver_keys = "driver_id", "name", "vehicle_no", "current_lat", "current_lng"
        fields = {key: status[key] for key in driver_keys if key in status}
        self._driver = Driver.model_construct(**fields, cost_per_km=manifest.cost_per_km)
        world, model = WorldSettings(kind="contest"), CONTEST_MODEL_SETTINGS.access
        context = RunContext(clock, world, self._cache.vocabulary, manifest.seed, model=model)
        self.view = ContestApiView(api, context, Truck.from_driver(self._driver), self._cache)
        self._preferences_by_record: dict[PreferenceRecord, DriverPreference] = {}
        self._policy: Policy | None = None
        self._fallback_rows: list[int] = []
        self._runner = asyncio.Runner()

    def decide_action(self, status: ContestJson) -> ContestJson:
        """Return the next fallback if a claim has just failed, and otherwise the policy's next action.

        The policy is rebuilt when the run outlasts its horizon, and when a search returns a new name.
        """
        view, manifest = self.view, self._manifest
        view.begin_step(status)
        if self._fallback_rows and view.steps["outcome"][-1] == Outcome.GONE:
            return encode_action("take_order", cargo_id=self._cache.cargo_ids[self._fallback_rows.pop(0)])
        if view.minute >= view.context.clock.horizon:
            clock = replace(view.context.clock, days=view.minute // DAY_MINUTES + manifest.days)
            view.context, self._policy = replace(view.context, clock=clock), None
        self._update_preferences(list(map(_decode_preference, status.get("preferences") or ())))
        while True:
            if self._policy is None:
                view.context = replace(view.context, vocabulary=self._cache.vocabulary)
                self._policy = PolicySpec(manifest.policy, manifest.settings).create_policy(view)
            try:
                return self._encode_decision(self._runner.run(self._policy.decide()))
            except VocabularyChangedError:
                self._policy = None

    def _update_preferences(self, visible_records: list[PreferenceRecord]) -> None:
        """Update the view. A new sentence is parsed with all earlier ones, because it may refer to them."""
        known, context = self._preferences_by_record, self.view.context
        records = tuple(dict.fromkeys([*known, *visible_records]))
        if len(records) > len(known):
            driver = self._driver.model_copy(update={"preferences": records})
            cargo = self._cache.build_placeholder_cargo()
            with closing(BlockingClient(CONTEST_MODEL_SETTINGS, build_kit_replicas(self._api))) as model:
                [preferences] = parse_fleet_preferences(
                    [driver], cargo, context.clock, world=context.world, unreadable="ignore", model=model
                )
            for record, preference in zip(records, preferences, strict=True):
                known.setdefault(record, DriverPreference.from_parsed(preference, record))
            for cargo_id in list_named_cargo_ids(preference.parsed for preference in preferences):
                context.rows_by_cargo_id[cargo_id] = self._cache.assign_row(cargo_id)
        self.view.known = tuple(known.values())
        self.view.visible = tuple(known[record] for record in known if record in visible_records)

    def _encode_decision(self, action: Action) -> ContestJson:
        """Convert `action`. Its fallbacks are kept for later steps, as the kit takes one claim at a time."""
        self._fallback_rows = []
        if isinstance(action, Wait):
            return encode_action("wait", duration_minutes=int(action.minutes))
        if isinstance(action, Reposition):
            lat, lng = round_target(self.view.context.world, action.lat, action.lng)
            return encode_action("reposition", latitude=lat, longitude=lng)
        self._fallback_rows = list(action.fallbacks)
        return encode_action("take_order", cargo_id=self._cache.cargo_ids[action.row])


def _fit_search_size(manifest: PackManifest, api: SimulationApiPort) -> PackManifest:
    """Fix a derived `search_size` for the 0509 kit, whose searches always return and charge 100 listings."""
    is_derived = "search_size" in manifest.settings and manifest.settings["search_size"] is None
    if not is_derived or "k" in inspect.signature(api.query_cargo).parameters:
        return manifest
    return manifest.model_copy(update={"settings": {**manifest.settings, "search_size": DEFAULT_SEARCH_SIZE}})


def _decode_preference(entry: object) -> PreferenceRecord:
    """Convert a preference from the kit. If its trigger is invalid, the preference always applies."""
    if not isinstance(entry, dict):
        return PreferenceRecord(content=str(entry))
    fields = {key: entry.get(key) for key in PREFERENCE_KEYS}
    with suppress(ValueError):
        return PreferenceRecord(**fields, trigger=normalize_trigger(entry.get("trigger")))
    return PreferenceRecord(**fields)
