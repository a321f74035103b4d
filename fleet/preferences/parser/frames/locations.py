"""Frames for the truck's location: areas, curfews and regular visits."""

from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.frames.windows import Boundary, consume_daypart, consume_time, find_boundary
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.times import format_time, resolve_time_range
from fleet.preferences.parser.token_kinds import LIMITS, LOCATIONS, ORDER_ENDS
from fleet.preferences.parser.tokens import ParseError, Token, count_values, filter_tokens
from fleet.preferences.parser.values import DAWN, BoxEdges
from fleet.preferences.rules import Box, Circle, Rule
from fleet.preferences.rules.area import Area
from fleet.preferences.rules.curfew import Curfew
from fleet.preferences.rules.visits import Visits

_EVENING = 17 * 60
_POINT_RADIUS_KM = 1.0
_PLACE_RADIUS_KM = {
    "country": 500.0,
    "province": 150.0,
    "city": 25.0,
    "district": 10.0,
    "town": 5.0,
    "market": 10.0,
}
"""The default radius around the gazetteer's point for a place, by the place's level."""
_EXACT_LOCATIONS = ("point", "home", "site")


def consume_circle(statement: Statement, locations: list[Token], radius: Token | None) -> Circle:
    """Consume the tokens that name one location and its `radius`, and return its circle.

    The centre is the first of these that exists: a point among `locations`, the point that another clause
    gives for one of them, the gazetteer's point for a place, and the driver's start for "home".

    Raises:
        ParseError: The tokens name several locations, or one with no known point.
    """
    statement.consume_tokens([*locations, radius])
    context, radius_km = statement.context, _POINT_RADIUS_KM
    points, places = filter_tokens(locations, "point"), filter_tokens(locations, "place")
    if count_values(points) > 1:
        raise ParseError(f"it gives several points for one place: {' '.join(point.text for point in points)}")
    centre: tuple[float, float] | None
    centre = points[0].point if points else next(filter(None, map(context.find_point, locations)), None)
    if not centre and places:
        if count_values(places) > 1 or len(places[0].places) > 1:
            raise ParseError(f"{places[0].text} is not one place")
        (place,) = places[0].places
        centre, radius_km = context.gazetteer.get_point(place), _PLACE_RADIUS_KM.get(place.level, radius_km)
    elif not centre and any(token.kind == "home" and not token.value for token in locations):
        centre = context.get_start_point()
    if not centre:
        raise ParseError(f"it does not say where {locations[0].text} is")
    lat, lng = centre
    return Circle(lat=lat, lng=lng, radius_km=radius.number if radius else radius_km)


def _list_locations(statement: Statement) -> list[Token]:
    """Return the point and its labels. A place that a separate clause refuses or requires is not a label."""
    clause_of, locations = statement.clause_of, statement.get_tokens(*LOCATIONS, with_optional=True)
    details = statement.get_tokens("point", "box", "corners", "nkm", "time", "ntimes", "ndays", "time_range")
    rule_clauses = {clause_of[token] for token in details}
    labels = {token.value for token in locations if clause_of[token] in rule_clauses}
    non_labels = [token for token in locations if token.kind == "place" and token.value not in labels]
    non_labels = [token for token in non_labels if clause_of[token].stance not in (None, "do")]
    return [token for token in locations if token not in non_labels]


def parse_area(statement: Statement) -> list[Rule]:
    """Parse a circle or a box to stay inside or outside: "Never go within 15 km of (23.3, 113.5)"."""
    extent = statement.consume_first("box", "corners", "nkm")
    if not extent or statement.states_kind("time", "time_range", "ntimes", "ndays"):
        return []
    consume_shape = _consume_area_circle if extent.kind == "nkm" else _consume_box
    if not (shape := consume_shape(statement, extent)):
        return []
    stance, source = statement.find_stance(extent)
    comparison = statement.find_comparison(extent) if extent.kind == "nkm" else None
    is_beyond = comparison is not None and comparison.kind == "over"
    if comparison and comparison.kind in LIMITS:
        is_inside = comparison.kind == "atmost"
    elif stance == "refuse":
        is_inside = is_beyond or source.has_kind("leave", "other", "others")
    elif stance in ("only", "must", "do") or statement.has_kind("stay"):
        is_inside = not (statement.clause_of[extent].has_kind("other") or is_beyond)
    else:
        raise ParseError(f"it does not say whether to stay inside or outside {extent.text}")
    is_trip = statement.has_kind("go") and not statement.has_kind("stay", "work", "leave")
    if is_inside and is_trip and stance == "must":
        return []
    return [Area(shape=shape, stay="inside" if is_inside else "outside")]


def _consume_area_circle(statement: Statement, distance: Token) -> Circle | None:
    """Return the circle whose radius is `distance`, or None if the distance measures something else."""
    clause, locations = statement.clause_of[distance], _list_locations(statement)
    is_radius = clause.has_kind("radius", "leave", "home", "site", "of", "from", "within", "other")
    has_centre = statement.has_kind("home", "site") or clause.has_kind("place")
    is_about_orders = statement.has_kind("deadhead", "haul", "order", *ORDER_ENDS)
    is_circle = is_radius and (statement.has_kind("radius") or (has_centre and not is_about_orders))
    is_area = statement.has_kind("point") or (locations and is_circle)
    return consume_circle(statement, locations, distance) if is_area else None


def _consume_box(statement: Statement, extent: Token) -> Box | None:
    """Return the box of `extent`, and consume the locations that label it. Two mere points give None."""
    if extent.kind == "box":
        edges = extent.box_edges
    elif statement.has_kind("rectangle", "between"):
        first, second = extent.corners
        edges = BoxEdges(*sorted((first.lat, second.lat)), *sorted((first.lng, second.lng)))
    else:
        return None
    box = Box(south=edges.south, north=edges.north, west=edges.west, east=edges.east)
    for token in _list_locations(statement):
        if token.kind != "point" or edges.contains_point(token.point):
            statement.consumed.add(token)
    return box


def parse_curfew(statement: Statement) -> list[Rule]:
    """Parse a daily deadline for being home: "Home by 22:00, and no driving before 6 am"."""
    is_daily = statement.is_daily and not statement.states_kind("dates")
    if not is_daily or not statement.states_kind("time", "time_range"):
        return []
    arrivals = statement.find_clauses("go", "reach", "at", "stay", "must", "by", "before", "within", "rest")
    arrivals = [clause for clause in arrivals if clause.has_kind(*_EXACT_LOCATIONS)]
    refusals = [clause for clause in arrivals if clause.is_refusal and not clause.has_kind("later", "after")]
    is_departure = any(clause.has_kind("leave") and not clause.is_refusal for clause in arrivals)
    if not arrivals or is_departure or any(clause.has_kind("go") for clause in refusals):
        return []
    by_minute = until_minute = None
    for token in statement.get_tokens("time"):
        clause, boundary = statement.clause_of[token], find_boundary(statement, token)
        is_arrival = clause in arrivals or not clause.has_kind("work", "take", "leave")
        if by_minute is None and (is_arrival or boundary == "start") and not clause.has_kind("until"):
            by_minute = consume_time(statement, token, "night")
        elif until_minute is None and _ends_curfew(statement, clause, boundary):
            until_minute = consume_time(statement, token, "morning")
    if hours := statement.consume_first("time_range"):
        daypart = consume_daypart(statement) or "night"
        start_minute, until_minute = resolve_time_range(hours.time_range, daypart)
        must_arrive = any(clause.has_kind("go", "must") and clause.stance for clause in arrivals)
        must_arrive &= not DAWN <= start_minute < _EVENING  # By day, going home is a reason for a break.
        if by_minute is None and (must_arrive or statement.clause_of[hours] in arrivals):
            by_minute = start_minute
        if by_minute != start_minute:
            return []
    if by_minute is None:
        return []
    refuses_work = statement.refuses_kind("take", "work")
    if until_minute is None and refuses_work and statement.get_rest_mode() in ("no_work", "no_orders"):
        if statement.refuses_kind("daypart"):
            raise ParseError(f"it does not say when the night that starts at {format_time(by_minute)} ends")
        until_minute = DAY_MINUTES
    home = consume_circle(statement, _list_locations(statement), statement.consume_first("nkm"))
    until = None if until_minute is None else format_time(until_minute, is_end=True)
    return [Curfew(home=home, by=format_time(by_minute, is_end=True), until=until)]


def _ends_curfew(statement: Statement, clause: Clause, boundary: Boundary | None) -> bool:
    """Return whether the time in `clause` is the one at which work may start again."""
    if clause.has_kind("work", "leave") and clause.stance not in ("refuse", "only"):
        return boundary != "end" or clause.has_kind("until")
    is_stopped = bool(statement.get_rest_mode()) or clause.has_kind("stay", "until", "only")
    return is_stopped and (boundary == "end" or clause.stance in ("only", "permit"))


def parse_visits(statement: Statement) -> list[Rule]:
    """Parse a minimum of visits per period: "Go to (23.1, 113.3) on at least three days a month"."""
    amounts = statement.get_tokens("ntimes", "ndays") or statement.get_tokens("ntimes", with_optional=True)
    is_visit = statement.has_kind("go", "reach", "stay", "at") and statement.has_kind(*_EXACT_LOCATIONS)
    is_about_orders = statement.has_kind(*ORDER_ENDS, "order", "take", "category")
    if not amounts or not is_visit or (is_about_orders and statement.has_kind("place")):
        return []
    amount, clause = amounts[0], statement.clause_of[amounts[0]]
    has_destination = statement.has_kind("point") or clause.has_kind("go")
    if amount.kind == "ndays" and (clause.has_kind("rest") or clause.is_refusal or not has_destination):
        return []
    threshold, period = statement.find_threshold(amount), statement.consume_period()
    is_within_day = period in ("day", "run") and amount.kind == "ntimes" and amount.number > 1
    if not period or is_within_day or (threshold.is_max if threshold else clause.is_refusal):
        return []
    statement.consumed.add(amount)
    place = consume_circle(statement, _list_locations(statement), statement.consume_first("nkm"))
    at_least = threshold.to_count() if threshold else int(amount.number)
    return [Visits(place=place, at_least=at_least, per=period, once=not statement.has_kind("each"))]
