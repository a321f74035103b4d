"""Mocks of hosted endpoints, written from their documented behaviour. They say nothing about any model."""

import json
import re

from fleet.model.scripted import choose_first_allowed
from fleet.model.transport import Response

REASONING_TOKENS = 300
STANDARD_FIELDS = {"model", "messages", "max_tokens", "temperature", "response_format", "stop", "tools"}


class Provider:
    """A standard server. A subclass overrides the behaviour in which it differs."""

    enforces_schema = True
    reasoning_key = "reasoning_content"

    def __init__(self):
        self.payloads, self.rejection_count = [], 0

    def find_error(self, payload):
        return None

    def is_reasoning(self, payload):
        return False

    def get_token_limit(self, payload):
        return payload.get("max_tokens", 10**6)

    def list_models(self):
        return Response(200, json.dumps({"data": [{"id": name, "owned_by": "system"} for name in "ab"]}))

    def build_message(self, answer, reasoning):
        return {"content": answer} | ({self.reasoning_key: reasoning} if reasoning else {})

    async def send(self, path, payload, timeout_seconds):
        if payload is None:
            return self.list_models()
        self.payloads.append(payload)
        if error := self.find_error(payload):
            self.rejection_count += 1
            return Response(400, json.dumps({"error": {"message": error}}))
        token_count = REASONING_TOKENS * self.is_reasoning(payload) + 10
        token_limit = self.get_token_limit(payload)
        answer = self.build_answer(payload) if token_count <= token_limit else ""
        message = self.build_message(answer, "Let me see." * self.is_reasoning(payload))
        choice = {"message": message, "finish_reason": "stop" if answer else "length"}
        usage = {"prompt_tokens": 50, "completion_tokens": min(token_count, token_limit)}
        return Response(200, json.dumps({"choices": [choice], "usage": usage}))

    async def close(self):
        pass

    def build_answer(self, payload):
        """Follow a schema that is enforced or in the prompt. Without JSON mode, add a code fence."""
        if get_format(payload) == "json_schema" and self.enforces_schema:
            return json.dumps(choose_first_allowed(payload))
        if not (schema := re.search(r"schema: (\{.*\})$", payload["messages"][0]["content"])):
            return "I would say 391."
        request = {"response_format": {"json_schema": {"schema": json.loads(schema[1])}}}
        answer = json.dumps(choose_first_allowed(request))
        return answer if get_format(payload) else f"Here it is:\n```json\n{answer}\n```"


def get_format(payload):
    return payload.get("response_format", {}).get("type")


def find_json_mode_error(payload):
    if get_format(payload) == "json_schema":
        return "json_schema is unavailable"
    if get_format(payload) == "json_object" and "json" not in json.dumps(payload["messages"]).lower():
        return "the prompt must mention json"
    return None


class OpenAiReasoning(Provider):
    """Rejects unknown fields, and reasons without showing it."""

    efforts = ("low", "medium", "high")

    def find_error(self, payload):
        known_fields = STANDARD_FIELDS - {"max_tokens", "stop"} | {
            "max_completion_tokens",
            "reasoning_effort",
        }
        if unknown_fields := payload.keys() - known_fields:
            return f"unsupported: {unknown_fields}"
        if payload.get("temperature", 1) != 1 or payload.get("reasoning_effort", "low") not in self.efforts:
            return "unsupported value"
        return None

    def is_reasoning(self, payload):
        return payload.get("reasoning_effort") != "none"

    def get_token_limit(self, payload):
        return payload.get("max_completion_tokens", 10**6)

    def build_message(self, answer, reasoning):
        return {"content": answer}


class OpenAiOptionalReasoning(OpenAiReasoning):
    efforts = ("none", "low", "medium", "high")


class DeepSeekChat(Provider):
    def find_error(self, payload):
        return find_json_mode_error(payload)


class DeepSeekThinking(DeepSeekChat):
    def is_reasoning(self, payload):
        return payload.get("thinking") != {"type": "disabled"}


class DashScopeQwen3(Provider):
    def find_error(self, payload):
        if payload.get("enable_thinking") is not False:
            return "enable_thinking must be false without streaming"
        return find_json_mode_error(payload)

    def list_models(self):
        return Response(404)


class DashScopeThinkingOnly(Provider):
    def find_error(self, payload):
        if payload.get("enable_thinking") is False:
            return "this model always thinks"
        return "no JSON mode while thinking" if get_format(payload) else None

    def is_reasoning(self, payload):
        return True


class Ollama(Provider):
    """Ignores unknown fields."""

    reasoning_key = "reasoning"

    def find_error(self, payload):
        return "invalid effort" if payload.get("reasoning_effort") == "minimal" else None

    def is_reasoning(self, payload):
        return payload.get("reasoning_effort") != "none"


class InlineReasoning(Provider):
    """Always reasons, inside the answer's text, and ignores `response_format`."""

    enforces_schema = False

    def is_reasoning(self, payload):
        return True

    def build_message(self, answer, reasoning):
        return {"content": f"<think>{reasoning}" + (answer and f"</think>\n\n{answer}")}
