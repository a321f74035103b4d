"""The `model` options: which model to use, how to serve it, and the limits on calls to it."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from fleet.domain.run_context import ModelAccess

DEFAULT_MODEL = "Qwen/Qwen3-4B-Instruct-2507"
_VLLM_RESTART_SECONDS = 300


class ModelSettings(FrozenModel):
    """The `model.KEY=VALUE` options. The field names are public, and are stored in `run.json`."""

    kind: Literal["none", "vllm", "endpoint"] = "none"
    """Set by `model=`."""
    name: str | None = None
    """A Hugging Face model name or a directory. It is optional for an endpoint that serves one model."""
    url: str | None = None
    """An endpoint's base URL, such as http://127.0.0.1:8000/v1. Separate replicas with commas."""
    key_variable: str = "FLEET_MODEL_KEY"
    """The environment variable that holds the endpoint's API key. The key itself is never stored."""
    others: dict[str, str] = Field(default_factory=dict)
    """The URLs of further models by name, for agents that use their own. They receive no API key."""
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)
    """Fields that override those of each request, such as {reasoning_effort:high}. null removes a field."""
    command: str | None = None
    """The command to run instead of `vllm serve`. It receives the same arguments."""
    flags: str = ""
    """Additional arguments for the server, such as "--gpu-memory-utilization 0.5"."""
    replicas: int | None = Field(None, ge=1, le=1024)
    """The number of servers to start. The default is as many as the GPUs allow."""
    tensor_parallel: int = Field(1, ge=1, le=64)
    """The number of GPUs for each server."""
    context_tokens: int = Field(4096, ge=512)
    """The server's maximum length of a prompt plus its answer."""
    concurrency: int = Field(256, ge=1)
    """The maximum number of calls in flight from one process."""
    timeout_seconds: float = Field(120, gt=0)
    """The timeout of one call, after which the agent retries or falls back."""
    patience_seconds: float = Field(60, ge=0)
    """The run stops if the server is unreachable or overloaded for this long. It is 300 for model=vllm."""
    failures_in_a_row: int = Field(6, ge=1)
    """The run stops if one driver receives this many consecutive invalid answers."""
    start_seconds: float = Field(1200, gt=0)
    """The timeout of a server's startup, including the model's download."""
    tokens_per_day: int = Field(4800, ge=1)
    """Each driver's token budget for a simulated day. Unused tokens carry over."""
    prompt_tokens: int = Field(1500, ge=600)
    """The maximum length of an agent's prompt."""

    @model_validator(mode="before")
    @classmethod
    def _apply_vllm_defaults(cls, options: object) -> object:
        """Wait long enough for a vLLM server that has died to be restarted."""
        if isinstance(options, dict) and options.get("kind") == "vllm":
            return {"patience_seconds": _VLLM_RESTART_SECONDS} | options
        return options

    @field_validator("extra_body")
    @classmethod
    def _reject_reserved_fields(cls, fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if reserved := fields.keys() & {"model", "messages", "stream"}:
            raise ValueError(f"the field {min(reserved)} cannot be overridden")
        return fields

    @model_validator(mode="after")
    def _validate_urls(self) -> Self:
        if self.kind == "endpoint" and not self.urls:
            raise ValueError("model=endpoint needs model.url, such as model.url=http://127.0.0.1:8000/v1")
        if self.kind != "endpoint" and self.url:
            raise ValueError(f"model.url needs model=endpoint, not model={self.kind}")
        for url in map(urlsplit, [*self.urls, *self.others.values()]):
            if url.username or url.password or url.query:
                raise ValueError(f"a URL is stored with the run, so put the API key in ${self.key_variable}")
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
                raise ValueError(f"{url.geturl()!r} is not a URL such as http://127.0.0.1:8000/v1")
        return self

    @property
    def urls(self) -> list[str]:
        """The base URL of each of an endpoint's replicas."""
        return [url.strip() for url in (self.url or "").split(",") if url.strip()]

    @property
    def access(self) -> ModelAccess:
        """The part of these settings that a policy may see."""
        return ModelAccess(self.prompt_tokens, self.tokens_per_day, self.key_variable, self.kind != "none")

    def require_model(self, purpose: str) -> None:
        """Raise FleetError with `model=none`. `purpose` names what needs a model, such as "policy=team"."""
        if self.kind == "none":
            raise FleetError(
                f"{purpose} needs a model: add model=vllm (a GPU and the vllm extra),"
                " model=endpoint model.url=URL (any OpenAI-compatible server)"
                " or, in a checkout, model=cpu (a tiny model on the CPU)"
            )
