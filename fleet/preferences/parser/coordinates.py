"""Finds points and boxes that are written as latitudes and longitudes."""

import re

from fleet.preferences.parser.tokens import ParseError, Token
from fleet.preferences.parser.values import BoxEdges, Point

_AXIS = r"(?:[北南]纬|[东西]经|纬度|经度|\blat(?:itude)?s?\b|\b(?:longitudes?|lng|lon|long)\b)"
_PREFIX = rf"(?:{_AXIS}[ :=在从为]*(?:between |from |of )?)?"
_SUFFIX = r"\s*[°度]?\s*(?:(?:north|south|east|west|[nsew])\b)?"
_DECIMAL, _NUMBER = r"(-?\d{1,3}\.\d+)", r"(-?\d{1,3}(?:\.\d+)?)"
_RANGE = rf"({_PREFIX}{_NUMBER}{_SUFFIX}\s*(?:至|到|-|–|~|to|and)\s*{_PREFIX}{_NUMBER}{_SUFFIX}(?:之间)?)"
_BOX = rf"[(\[]?\s*{_RANGE}[\s,、;]*(?:and|和|与|by)?\s*{_RANGE}\s*[)\]]?"
_POINT = rf"[(\[]?\s*({_PREFIX}{_DECIMAL}{_SUFFIX})\s*[,、/ ]\s*({_PREFIX}{_DECIMAL}{_SUFFIX})\s*[)\]]?"
_AXIS_MARKER = re.compile(r"纬|经|lat|lng|lon|°|\d ?[nsew]\b")


def split_at_coordinates(text: str) -> list[str | Token]:
    """Return the parts of `text`, with a token in place of each box and each point."""
    if not re.search(r"\d\.\d|纬|lat|°", text):
        return [text]
    if _AXIS_MARKER.search(text) and (match := re.search(_BOX, text)) and _AXIS_MARKER.search(match[0]):
        lats, lngs = _parse_axes(match)
        token = Token("box", BoxEdges(*sorted(lats), *sorted(lngs)), match[0])
    elif match := re.search(_POINT, text):
        lats, lngs = _parse_axes(match)
        token = Token("point", Point(lats[0], lngs[0]), match[0])
    else:
        return [text]
    return [*split_at_coordinates(text[: match.start()]), token, *split_at_coordinates(text[match.end() :])]


def _parse_axes(match: re.Match[str]) -> tuple[list[float], list[float]]:
    """Return the latitudes and the longitudes in a match of `_BOX` or `_POINT`.

    Each half of the groups is one axis: its whole text, and then its numbers. The first axis is the latitude
    unless it is marked as a longitude or exceeds 90 degrees.
    """
    groups = match.groups()
    first_axis, second_axis = groups[: len(groups) // 2], groups[len(groups) // 2 :]
    lats, lngs = _parse_degrees(*first_axis), _parse_degrees(*second_axis)
    if re.search(r"经|lng|lon|[\d° ](e|w|east|west)\b", first_axis[0]) or abs(lats[0]) > 90:
        lats, lngs = lngs, lats
    if max(map(abs, lats)) > 90 or max(map(abs, lngs)) > 180:
        raise ParseError(f"{match[0].strip()!r} has a latitude over 90 or a longitude over 180 degrees")
    return lats, lngs


def _parse_degrees(axis_text: str, *numbers: str) -> list[float]:
    sign = -1 if re.search(r"南纬|西经|[\d° ](s|w|south|west)\b", axis_text) else 1
    return [sign * float(number) for number in numbers]
