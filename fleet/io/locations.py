"""Reading locations from coordinates, from place names, or from both."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.geo.gazetteer import Place
from fleet.geo.gazetteer.gazetteer import format_candidates
from fleet.geo.gazetteer.geocoding import geocode_names, locate_place
from fleet.geo.gazetteer.reverse import reverse_geocode
from fleet.io.common_fields import read_names, read_points
from fleet.io.field_table import FieldTable
from fleet.io.headings import has_cells
from fleet.io.texts import match_regex, normalize_texts, to_flat_texts
from fleet.io.vocabulary import NULL_MARKERS, normalize_name

POINT_PATTERN = (
    r"^(?P<wkt>point)?[\s(\[]*(?P<first>[-+]?\d+(?:\.\d+)?|[-+]?\d+,\d+)°?(?:\s*[,;/|]\s*|\s+)"
    r"(?P<second>[-+]?\d+(?:[.,]\d+)?)°?[\s)\]]*$"
)
_LNG_FIRST_HEADING = re.compile("l(on|ng).*lat|经纬")
_COUNTRY_SAMPLE_ROWS = 100


class LocationFields(NamedTuple):
    """The fields that may give one location. `name` also starts the fields of its state and country."""

    name: str
    lat: str
    lng: str
    point: str

    def is_given(self, fields: FieldTable) -> bool:
        columns = fields.columns
        return self.name in columns or self.point in columns or {self.lat, self.lng} <= columns.keys()


class Location(NamedTuple):
    """One location of each row. A row without it has a null name and NaN coordinates."""

    names: pa.Array
    lat: np.ndarray
    lng: np.ndarray


def read_locations(fields: FieldTable, specs: Sequence[LocationFields], required: bool) -> list[Location]:
    """Return the locations that `specs` describe. A row without coordinates gets those of its place name."""
    locations = [_read_location(fields, spec) for spec in specs]
    missing_names = [location.names.filter(np.isnan(location.lat)).drop_null() for location in locations]
    distinct_names = pa.concat_arrays(missing_names).unique()
    candidates = geocode_names(distinct_names.to_pylist()) if len(distinct_names) else []
    points = [locate_place(places[0]) if len(places) == 1 else None for places in candidates]
    point_array = np.array([point or (np.nan, np.nan) for point in [*points, None]])
    for index, (spec, (names, lat, lng)) in enumerate(zip(specs, locations, strict=True)):
        column = next(fields.columns[field] for field in spec if field in fields.columns)
        if (is_geocoded := np.isnan(lat) & np.asarray(names.is_valid())).any():
            name_indexes = pc.index_in(names, distinct_names).fill_null(-1).to_numpy()
            lat, lng = np.where(is_geocoded, point_array[name_indexes].T, (lat, lng))
            if (is_unresolved := is_geocoded & np.isnan(lat)).any():
                message = _describe_unresolved_name(candidates[name_indexes[is_unresolved.argmax()]])
                fields.table.add_columns({column: names}).reject_rows(is_unresolved, column, message)
            fields.report_derived_rows(spec.point, is_geocoded, f"the centre of the place in {column}")
            locations[index] = Location(names, lat, lng)
        fields.table.reject_rows(np.isnan(lat) & required, column, "is missing")
    return locations


def complete_names(fields: FieldTable, field: str, location: Location) -> pa.Array:
    """Return the location's names, with that of the nearest city or district for a row that has none."""
    if not (is_unnamed := np.asarray(location.names.is_null())).any():
        return location.names
    fields.report_derived_rows(field, is_unnamed, "the city or district that is nearest to the point")
    places, indexes = reverse_geocode(location.lat[is_unnamed], location.lng[is_unnamed])
    names = pa.array([place.full_name for place in places]).take(indexes)
    return pc.replace_with_mask(location.names, is_unnamed, names)


def find_main_country(location: Location) -> str:
    """Return the ISO code of the country of most rows in a sample, or "" if no row has a point."""
    if not len(rows := np.flatnonzero(~np.isnan(location.lat))):
        return ""
    rows = rows[:: len(rows) // _COUNTRY_SAMPLE_ROWS + 1]
    places, indexes = reverse_geocode(location.lat[rows], location.lng[rows])
    codes = Counter(places[index].lineage[0].code or "CN" for index in indexes)
    return codes.most_common(1)[0][0]


def _describe_unresolved_name(candidates: tuple[Place, ...]) -> str:
    if len(candidates) > 1:
        return f"may be {format_candidates(candidates)}; add its state or country, or give coordinates"
    if candidates:
        return f"is {candidates[0].full_name}, which has no single point; give a city or coordinates"
    return "is not a known place; give a nearby city with its state or country, or coordinates"


def _read_location(fields: FieldTable, spec: LocationFields) -> Location:
    table, columns = fields.table, fields.columns
    name_column, point_column = columns.get(spec.name), columns.get(spec.point)
    if name_column and not point_column and has_cells(table, name_column, POINT_PATTERN):
        name_column, point_column = None, name_column
    if spec.lat in columns or spec.lng in columns:
        if missing_field := next((field for field in (spec.lat, spec.lng) if field not in columns), None):
            option = fields.format_option("columns")
            message = f"has only one coordinate of {spec.name}; set '{option}={{{missing_field}:COLUMN}}'"
            raise table.input_file.build_error(message)
        lat, lng = read_points(table, columns[spec.lat], columns[spec.lng], required=False)
        table.reject_rows(np.isnan(lat) & ~np.isnan(lng), columns[spec.lat], "is missing")
        table.reject_rows(np.isnan(lng) & ~np.isnan(lat), columns[spec.lng], "is missing")
    elif point_column:
        lat, lng = _read_point_cells(fields, point_column)
    else:
        lat, lng = fields.create_empty_values(), fields.create_empty_values()
    names = _read_addresses(fields, spec.name) if name_column else pa.nulls(len(table), pa.string())
    return Location(names, lat, lng)


def _read_point_cells(fields: FieldTable, column: str) -> tuple[np.ndarray, np.ndarray]:
    """Read cells with both coordinates. The longitude is first in WKT, and if the heading says so."""
    cells = fields.table.table[column].combine_chunks()
    texts = normalize_texts(to_flat_texts(cells))
    wkt_tags, *numbers = pc.extract_regex(texts, POINT_PATTERN).flatten()
    is_invalid = pc.and_(wkt_tags.is_null(), texts.is_valid())
    fields.table.reject_rows(is_invalid, column, "is not a point such as 41.88,-87.63")
    first, second = (pc.replace_substring(number, ",", ".").cast(pa.float64()) for number in numbers)
    is_lng_first = bool(_LNG_FIRST_HEADING.search(normalize_name(column)) or match_regex(wkt_tags, ".").any())
    # The heading 经纬度 is used for either order, so the values may overrule it.
    if (pc.max(pc.abs(second if is_lng_first else first)).as_py() or 0) > 90 and "经纬" in column:
        is_lng_first = not is_lng_first
    names = f"{column}'s latitude", f"{column}'s longitude"
    table = fields.table.add_columns(
        dict(zip(names, (second, first) if is_lng_first else (first, second), strict=True))
    )
    return read_points(table, *names, required=False)


def _read_addresses(fields: FieldTable, field: str) -> pa.Array:
    """Return each row's place name with its state and country, as "Waco, TX" or as 广东省深圳市宝安区."""

    def read_part(suffix: str) -> pa.Array:
        if not (column := fields.columns.get(field + suffix)):
            return pa.nulls(len(fields.table), pa.string())
        texts = read_names(fields.table, column, required=False)
        return pc.if_else(pc.is_in(pc.utf8_lower(texts), pa.array(NULL_MARKERS)), None, texts)

    city, district, state, country = map(read_part, ("", "_district", "_state", "_country"))
    if all(part.null_count == len(part) for part in (district, state, country)):
        return city
    state = pc.if_else(pc.equal(state, city), None, state) if match_regex(city, r"\p{Han}").any() else state
    chinese = pc.binary_join_element_wise(state.fill_null(""), city, district.fill_null(""), "")
    western = city
    for part in (state, country):
        western = pc.coalesce(pc.binary_join_element_wise(western, part, ", "), western)
    return pc.if_else(match_regex(city, r"\p{Han}"), chinese, western)
