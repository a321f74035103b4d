"""The market actor, which serves a `MarketServer` over one connection for each driver group."""

import asyncio
import secrets
from collections import defaultdict
from functools import partial

import numpy as np
import ray

from actors.connection import ConnectionGrant, MarketConnection, PayloadHandler
from actors.encoding import decode_messages, encode_responses
from actors.tls import create_tls_context
from fleet.core.directory import Directory
from fleet.domain.cargo import Cargo
from fleet.engine.journal import DriverFailure
from fleet.engine.mapped_market import MappedMarket
from fleet.engine.market_server import MarketServer, create_market
from fleet.engine.metrics import ResourceUsage, RunProgress
from fleet.engine.spec import SimulationSpec
from fleet.market.scheduler import LookaheadScheduler
from fleet.storage.journal import StoredJournal


class MarketActor:
    """Ray runs an async actor's calls in any order. `_started`, the result of `start_server`, orders them."""

    async def start_server(
        self,
        spec: SimulationSpec,
        cargo: Cargo,
        directory: Directory,
        groups: list[list[int]],
        has_market: bool,
        mapped_market: MappedMarket | None = None,
    ) -> None:
        """Listen on this node's address, which is 127.0.0.1 in a local session.

        `groups` holds each group's driver indexes. If `has_market` is false, only the journal and
        lookups are served, and checkpoints hold the state of `mapped_market`, if there is one.
        """
        scheduler = LookaheadScheduler(create_market(spec, cargo), len(spec.drivers)) if has_market else None
        self._market = scheduler.market if scheduler else mapped_market
        self._server = MarketServer(spec, cargo, StoredJournal(directory), scheduler, mapped_market)
        self._groups = groups
        self._group_by_driver = {driver: index for index, drivers in enumerate(groups) for driver in drivers}
        self._unused_grants: dict[int, ConnectionGrant] = {}
        self._connections: dict[int, MarketConnection] = {}
        self._error: Exception | None = None
        self._listener = await asyncio.get_running_loop().create_server(
            lambda: MarketConnection(self._authenticate_client),
            ray.util.get_node_ip_address(),
            backlog=4096,
            ssl=create_tls_context(is_server=True),
        )

    async def grant_connection(
        self, group_index: int, failure: DriverFailure | None, _started: None = None
    ) -> ConnectionGrant:
        """Disconnect the group's previous actor, record the `failure` that ended it, and admit a new one."""
        if previous_connection := self._connections.pop(group_index, None):
            previous_connection.transport.abort()
        if failure:
            self._server.record_entry(failure)
            self._server.journal.flush_entries()
        host, port = self._listener.sockets[0].getsockname()[:2]
        journal_entries = self._server.restart_drivers(set(self._groups[group_index]))
        grant = self._unused_grants[group_index] = ConnectionGrant(host, port, journal_entries)
        return grant

    async def get_progress(self, _started: None = None) -> RunProgress:
        """Return the fleet's progress, or raise the error that a batch caused."""
        if self._error:
            raise self._error
        self._server.journal.flush_entries(only_if_due=True)
        return self._server.get_progress()

    async def get_market_arrays(self, _started: None = None) -> dict[str, np.ndarray]:
        """Return the market's state, if it has one, or raise the error that a batch caused."""
        if self._error:
            raise self._error
        return self._market.state.to_arrays() if self._market else {}

    async def stop_server(self, _started: None = None) -> ResourceUsage:
        """Flush the journal and close every connection. Calling this again has no further effect."""
        self._server.journal.flush_entries()
        self._listener.close()
        for connection in self._connections.values():
            connection.transport.abort()
        messaging_seconds = sum(connection.serialization_seconds for connection in self._connections.values())
        return ResourceUsage(market_seconds=self._server.busy_seconds, messaging_seconds=messaging_seconds)

    def _authenticate_client(self, connection: MarketConnection, token: bytes) -> PayloadHandler | None:
        for group_index, grant in self._unused_grants.items():
            if secrets.compare_digest(token, grant.client_token):
                del self._unused_grants[group_index]
                self._connections[group_index] = connection
                connection.transport.write(grant.server_token)
                return partial(self._handle_batch, group_index, connection)
        return None

    def _handle_batch(self, sender_index: int, connection: MarketConnection, payload: memoryview) -> None:
        if self._error:
            return
        responses_by_group = defaultdict(list)
        try:
            messages = connection.decode_batch(decode_messages, payload)
            for driver_index, response in self._server.handle_batch(sender_index, messages):
                responses_by_group[self._group_by_driver[driver_index]].append((driver_index, response))
            for group_index, responses in responses_by_group.items():
                self._connections[group_index].send_batch(encode_responses, responses)
        except Exception as error:
            self._error = error
