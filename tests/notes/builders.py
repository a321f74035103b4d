"""Builds listings with notes."""

from tests.builders import build_listing

NO_SMELLY_LOADS = {"kind": "limit", "orders": {"properties": ["smelly", "hazardous"]}}


def build_noted_listing(text, **fields):
    return build_listing(notes=text, **fields)
