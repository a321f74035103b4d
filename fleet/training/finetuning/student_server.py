"""Answers a run's model calls with the student, in the training process, so that no server has to restart."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from fleet.model.questions import ChatRequest, get_choices
from fleet.model.transport import Response
from fleet.training.finetuning.student import Student

MAX_BATCH_SIZE = 64
_COLLECTION_SECONDS = 0.005
"""The time that other drivers have to add their requests to a batch."""


@dataclass
class _PendingCall:
    request: ChatRequest
    response: asyncio.Future[Response]

    @property
    def batch_key(self) -> tuple[bool, int, str]:
        """Calls with the same key can be answered in one batch."""
        request = self.request
        return bool(get_choices(request)), request["max_tokens"], request["messages"][0]["content"]


class StudentServer:
    """A transport that answers concurrent requests in batches, always with the most probable answer.

    A choice is constrained to the allowed answers, as in vLLM. JSON is not constrained, so an untrained
    model may give invalid readings here.

    Args:
        student: The model, which must not be trained while this server is in use.
        expected_requests: Requests with one system message, which are answered at once. Drivers would send
            them a few at a time, and a small batch takes nearly as long as a full one.
    """

    def __init__(self, student: Student, expected_requests: Sequence[ChatRequest] = ()) -> None:
        self._student = student
        self._prepared_responses: dict[str, Response] = {}
        for start in range(0, len(expected_requests), MAX_BATCH_SIZE):
            requests = expected_requests[start : start + MAX_BATCH_SIZE]
            keys = [str(request["messages"]) for request in requests]
            self._prepared_responses |= zip(keys, self._complete_chats(requests), strict=True)
        self._pending_calls: list[_PendingCall] = []
        self._worker: asyncio.Task[None] | None = None

    def __str__(self) -> str:
        return "(the student)"

    async def send(self, path: str, payload: ChatRequest | None, timeout_seconds: float) -> Response:
        """Respond as vLLM would: with the list of models if `payload` is None, or else with a completion."""
        if payload is None:
            return Response(200, json.dumps({"data": [{"id": "student", "owned_by": "vllm"}]}))
        if response := self._prepared_responses.get(str(payload["messages"])):
            return response
        self._pending_calls.append(call := _PendingCall(payload, asyncio.get_running_loop().create_future()))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._serve_pending_calls())
        return await call.response

    async def close(self) -> None:
        """Do nothing, as there is no connection."""

    async def _serve_pending_calls(self) -> None:
        while self._pending_calls:
            await asyncio.sleep(_COLLECTION_SECONDS)
            calls, self._pending_calls = sorted(self._pending_calls, key=lambda call: call.batch_key), []
            for _, members in groupby(calls, key=lambda call: call.batch_key):
                group = list(members)
                for start in range(0, len(group), MAX_BATCH_SIZE):
                    await self._serve_batch(group[start : start + MAX_BATCH_SIZE])

    async def _serve_batch(self, calls: list[_PendingCall]) -> None:
        try:
            responses = await asyncio.to_thread(self._complete_chats, [call.request for call in calls])
        except Exception as error:  # the callers would otherwise wait forever
            responses = [Response(501, f"{type(error).__name__}: {error}")] * len(calls)
        for call, response in zip(calls, responses, strict=True):
            if not call.response.cancelled():
                call.response.set_result(response)

    def _complete_chats(self, requests: Sequence[ChatRequest]) -> list[Response]:
        prompts = [self._student.encode_prompt(request["messages"]) for request in requests]
        if get_choices(requests[0]):
            rankings = self._student.rank_choices(prompts, list(map(get_choices, requests)))
        else:
            rankings = [[text] for text in self._student.generate_answers(prompts, requests[0]["max_tokens"])]
        return [
            _build_response(ranking, len(prompt)) for ranking, prompt in zip(rankings, prompts, strict=True)
        ]


def _build_response(ranking: list[str], prompt_tokens: int) -> Response:
    top_logprobs = [{"token": token, "logprob": -rank} for rank, token in enumerate(ranking)]
    choice = {"message": {"content": ranking[0]}, "logprobs": {"content": [{"top_logprobs": top_logprobs}]}}
    return Response(200, json.dumps({"choices": [choice], "usage": {"prompt_tokens": prompt_tokens}}))
