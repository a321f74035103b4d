"""The replies that all drivers of a process share, such as the reading of a note."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from fleet.model.questions import ChatRequest, Reply

MAX_SHARED_REPLIES = 50_000


@dataclass
class _Entry:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    reply: Reply | None = None


class SharedReplies:
    """A cache in which equal requests cause one call, even if they are concurrent. Errors are not cached."""

    def __init__(self) -> None:
        self._entries: dict[bytes, _Entry] = {}

    async def fetch_reply(self, request: ChatRequest, send_request: Callable[[], Awaitable[Reply]]) -> Reply:
        """Return the result of `send_request`, or a copy of an earlier one with `is_reused` and no usage."""
        key = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).digest()
        entry = self._entries[key] = self._entries.pop(key, _Entry())
        if len(self._entries) > MAX_SHARED_REPLIES:
            del self._entries[next(iter(self._entries))]  # the least recently used
        async with entry.lock:
            if entry.reply:
                return entry.reply
            reply = await send_request()
            if not reply.error:
                entry.reply = Reply(reply.text, reply.ranking, tool_calls=reply.tool_calls, is_reused=True)
            return reply
