"""The keys of review.json that the verifier reads, declared independently of the code that writes them."""

from typing import TypedDict


class _SpecificationJson(TypedDict):
    outcome: str
    method: str
    treated_units: list[str]
    since: str
    starts: list[str]
    until: str
    checks: list[str]


class FindingsJson(TypedDict):
    """The findings as JSON values. The nested objects are mostly searched recursively, so are plain dicts."""

    method: str
    estimate: float
    interval: list[float]
    confidence: float
    grade: str
    standard_error: float
    read_from_question: dict[str, str]
    specification: _SpecificationJson
    limits: list[str]
    sample: dict
    estimation: dict
    checks: dict[str, dict]
    attribution: list[dict]
    truth: dict | None
