"""What one model on one server accepts in a chat request."""

from typing import Literal

from pydantic import Field, JsonValue

from fleet.core.validation import FrozenModel
from fleet.model.tool_calling import ToolMode
from fleet.model.transport import Replicas, Transport


class Capabilities(FrozenModel):
    """The defaults describe a standard server. The field names are stored keys, and must not be renamed."""

    is_vllm: bool = False
    """Whether the server has vLLM's constrained choices. If so, only `tool_mode` applies too."""
    token_limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    accepts_sampling_fields: bool = True
    """Whether a request may set `temperature`, `top_p` and `stop`."""
    json_mode: Literal["json_schema", "json_object", "prompt"] = "json_schema"
    """The strictest `response_format` that works. With the last two, the prompt contains the schema."""
    reasoning_fields: dict[str, JsonValue] = Field(default_factory=dict)
    """The request fields that disable or minimise the model's reasoning."""
    reasoning_tokens: int = 0
    """The tokens added to each request's limit, for a model that reasons nevertheless."""
    tool_mode: ToolMode | None = None
    """Whether the server has native tool calls, or needs a schema. It is probed only if a policy needs it."""


CapabilitiesByServer = dict[str, dict[str, Capabilities]]
"""The outer key is a server's base URL, and the inner key is a model's name."""


class SettledReplicas(list[str | Transport]):
    """Replicas whose `capabilities` are known. A client that receives them does not probe those models."""

    def __init__(self, replicas: Replicas, capabilities: CapabilitiesByServer) -> None:
        super().__init__(replicas)
        self.capabilities = capabilities
