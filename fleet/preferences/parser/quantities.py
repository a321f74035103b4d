"""Rewrites that merge numbers with their units, and comparisons with their negations."""

import re

from fleet.domain.clock import DAY_MINUTES
from fleet.geo.coordinates import KM_PER_MILE
from fleet.preferences.parser.numerals import CHINESE_DIGITS
from fleet.preferences.parser.rewriting import Rewrite, keep_tokens, merge_as, require_text, require_value
from fleet.preferences.parser.tokens import Token, filter_tokens, find_token, merge_tokens
from fleet.preferences.parser.vocabulary import load_cues

_UNITS = {
    "km": ("nkm", 1.0),
    "li": ("nkm", 0.5),
    "metres": ("nkm", 0.001),
    "miles": ("nkm", KM_PER_MILE),
    "feet": ("nkm", 0.0003048),
    "kg": ("nkg", 1.0),
    "cents": ("nyuan", 0.01),
    "jiao": ("nyuan", 0.1),
    "hours": ("nminutes", 60.0),
    "minutes": ("nminutes", 1.0),
    "quarter": ("nminutes", 15.0),
    "days": ("ndays", 1.0),
    "dayof": ("ndays", 1.0),
    "order": ("norders", 1.0),
    "times": ("ntimes", 1.0),
    "yuan": ("nyuan", 1.0),
    "weeks": ("nweeks", 1.0),
    "months": ("nmonths", 1.0),
}
"""For each unit, the kind of amount that it measures and the conversion factor."""
_UNIT = f"[{' '.join(_UNITS)}]"
_MODIFIER = (
    "[whole different consecutive of category place rest work deadhead total each unknown haul pickup drop"
    " conj neg take]"
)
"""What may stand between a number and its unit, as in "four full days"."""
_RATE_MODIFIER = "[must over under atleast atmost within price neg refuse take only reach of order full stay]"


def _merge_quantity(tokens: list[Token]) -> list[Token] | None:
    """Merge a number with its unit, and move the modifiers between them to the end."""
    number, *middle, unit = tokens
    kind, factor = _UNITS[unit.kind]
    factor = unit.number if unit.kind == "kg" else factor
    modifiers = [token for token in middle if token.kind != "half"]
    if modifiers and (kind in ("nyuan", "nweeks", "nmonths") or modifiers[0].kind == "conj"):
        return None
    if any(not token.text.isascii() for token in filter_tokens(modifiers, "neg", "take", "unknown")):
        return None
    if [token.text for token in modifiers] == ["的"]:
        return None
    if unit.kind in ("metres", "feet") and (number.number or 0) * factor < 0.05:
        return [merge_tokens("unknown", "size", tokens)]  # This is a truck's length, not a distance.
    if number.kind == "article" and kind == "norders":
        return [*middle, unit]
    value = {"half": 0.5, "article": 1.0}.get(number.kind, number.number)
    value += 0.5 if find_token(middle, "half") else 0
    quantity = merge_tokens(kind, value * factor, [number, unit])
    quantity.unit_factor = factor
    return [quantity, *modifiers]


def _expand_interval(tokens: list[Token]) -> list[Token] | None:
    """Rewrite "100 to 200 km" as "over 100 km, within 200 km"."""
    low, connector, high = tokens[-3:]
    has_between = tokens[0].kind == "between"
    if (connector.kind == "conj" and not has_between) or low.kind not in ("num", high.kind):
        return None
    if low.kind == "num":
        low = Token(high.kind, low.number * high.unit_factor, low.text)
    if low.number >= high.number or (not has_between and high.kind == "nminutes" and low.number < 1):
        return None
    return [Token("over", "interval"), low, Token("within", "interval"), high]


def _add_minutes_to_hours(tokens: list[Token]) -> list[Token] | None:
    minutes, extra_minutes = tokens[0].number, 30 if tokens[-1].kind == "half" else tokens[-1].number
    total = merge_tokens("nminutes", minutes + extra_minutes, tokens)
    return [total] if minutes >= 60 > extra_minutes else None


def _add_half_unit(tokens: list[Token]) -> list[Token]:
    return [merge_tokens(tokens[0].kind, tokens[0].number + tokens[0].unit_factor / 2, tokens)]


def _convert_to_upper_number(tokens: list[Token]) -> list[Token] | None:
    """Rewrite 三四 ("three or four") as 4, where it is a maximum."""
    digits = [CHINESE_DIGITS.get(numeral, -1) for numeral in tokens[0].text]
    return [Token("num", float(digits[1]), tokens[0].text)] if digits[1:] == [digits[0] + 1] else None


def _merge_rate(tokens: list[Token]) -> list[Token] | None:
    """Merge a price with "per km" or "a mile"."""
    unit_km = filter_tokens(tokens, "perkm", "nkm")[0].number or 1
    if unit_km not in (1, KM_PER_MILE):
        return None
    price = filter_tokens(tokens, "nyuan", "num")[0]
    modifiers = [token for token in tokens if token.kind not in ("nyuan", "num", "perkm", "nkm")]
    return [*modifiers, Token("nrate", price.number / unit_km, price.text)]


def _merge_decimal_yuan(tokens: list[Token]) -> list[Token] | None:
    """Rewrite 三块五 as 3.5 yuan."""
    yuan, tenths = tokens[0].number, tokens[1].number / tokens[1].unit_factor
    if tokens[1].kind == "nyuan" and tokens[1].unit_factor != _UNITS["jiao"][1]:
        return None
    return [merge_tokens("nyuan", yuan + tenths / 10, tokens)] if max(yuan, tenths) < 10 else None


def _convert_to_fare(tokens: list[Token]) -> list[Token]:
    """Give the number in "at least 700 a load" its currency."""
    return [Token("nyuan", tokens[0].value, tokens[0].text), tokens[1]]


def _is_fare_per_load(tokens: list[Token]) -> bool:
    """Return False for "at least 150 a trip", which may be a distance."""
    return tokens[0].number >= _MIN_FARE and tokens[1].text.endswith(("load", "job", "order"))


def _convert_to_maximum(tokens: list[Token]) -> list[Token]:
    """Rewrite "keep deadhead to" as "deadhead at most"."""
    return [*tokens[1:-1], Token("atmost", None, tokens[0].text)]


def _merge_currency_prefix(tokens: list[Token]) -> list[Token] | None:
    """Merge "RMB 500" or "¥500"."""
    is_prefix = tokens[0].text.isascii() or not tokens[0].text.isalpha()
    return [merge_tokens("nyuan", tokens[1].value, tokens)] if is_prefix else None


def _merge_thousands(tokens: list[Token]) -> list[Token]:
    return [merge_tokens("num", tokens[0].number * 1000, tokens)]


def _split_second_limit(tokens: list[Token]) -> list[Token] | None:
    """Split the "or under" of "over 300 km or under 500 yuan", which starts a second limit."""
    conjunction, _, comparison = tokens[0].text.partition(" ")
    if conjunction not in ("or", "and") or comparison not in ("under", "below", "over", "above"):
        return None
    kind = "over" if tokens[0].kind == "over" else "under"
    return [Token("conj", conjunction, conjunction), Token(kind, None, comparison)]


def _move_limit_before_number(tokens: list[Token]) -> list[Token] | None:
    """Rewrite "3 or more" as "at least 3"."""
    number, comparison = tokens
    limit = Token("atleast" if comparison.kind == "over" else "atmost", None, comparison.text)
    return [limit, number] if comparison.text.startswith("or ") else None


def _expand_work_cycle(tokens: list[Token]) -> list[Token] | None:
    """Rewrite 做六休一 as "work 6 days, rest 1 day"."""
    _, days_on, rest, days_off = tokens
    if days_off.value != 1 or rest.text.isascii():
        return None
    work_days = Token("ndays", days_on.value, days_on.text)
    return [Token("work"), work_days, rest, Token("ndays", 1.0, days_off.text)]


def _merge_unit_of_fine(tokens: list[Token]) -> list[Token] | None:
    """Rewrite the "each extra mile" or 每超一小时 of a fine as a rate's unit."""
    *words, unit = tokens
    value = _UNITS[unit.kind][1] if unit.kind in _UNITS else unit.number
    is_time = unit.kind in ("hours", "nminutes")
    if value not in ((60,) if is_time else (1, KM_PER_MILE)):
        return None
    modifiers = [token for token in words if token.kind not in ("every", "work", "rest")]
    return [*modifiers, merge_tokens("perhour" if is_time else "perkm", None if is_time else value, tokens)]


def _attach_leading_unit(tokens: list[Token]) -> list[Token] | None:
    """Rewrite "empty miles under 500" as "empty under 500 miles"."""
    unit, *middle, number = tokens
    quantity = _merge_quantity([number, unit])
    return quantity and middle + quantity


def _inherit_unit(tokens: list[Token]) -> list[Token] | None:
    """Give the last number in "under 50 miles or over 300" the unit of the first."""
    quantity, number = tokens[0], tokens[-1]
    return [*tokens[:-1], Token(quantity.kind, number.number * quantity.unit_factor, number.text)]


def _is_grouped_by_space(tokens: list[Token]) -> bool:
    """Return whether two numbers may be one, as "1 200" is."""
    return re.fullmatch(r"\d\d? \d{3}", f"{tokens[0].text} {tokens[1].text}") is not None


def _is_daily_24_hours(tokens: list[Token]) -> bool:
    return tokens[0].value == "day" and tokens[1].value == DAY_MINUTES


_MIN_FARE = 100
_DELETE = keep_tokens()
_LATER_THAN = load_cues("later than")
_PERMIT_BESIDE_MONEY = (
    "permit (?= [comma atmost]? [nyuan num ratio] | ntimes price) | (?<= [nyuan num]) permit"
)
_WAIVE_BEFORE_VERB = "waive (?= [take work] | unknown [stop comma] | unknown $)"
_UNIT_OF_FINE = "(every (each | work)? | each [work rest]?) [km miles hours nkm nminutes]"
_APPROXIMATE_MAXIMUM = (
    f"((?<= atmost) | (?<= atmost [take work])) unsupported | unsupported (?= {_UNIT} permit comma over)"
)
_BAN_OBJECT = "[place category order work take deadhead]"

QUANTITY_REWRITES = [
    Rewrite("unsupported", _APPROXIMATE_MAXIMUM, _convert_to_upper_number),
    Rewrite("num", "num unknown", _merge_thousands, require_text("k", index=1)),
    *(Rewrite(kind, f"{kind} (?= yuan? num)", _split_second_limit) for kind in ("over", "within")),
    Rewrite("num", "[take work] num rest num (?= [stop comma] | $)", _expand_work_cycle),
    Rewrite("atleast", "(?<= num) atleast", merge_as("minutes"), require_text("min")),
    Rewrite("article", "article (?= num)", _DELETE),
    Rewrite("article", "(?<= [num yuan]) article order haul? (?! [long short])", merge_as("single")),
    Rewrite(
        "every",
        "every each? num (?! [km miles hours days order times])",
        merge_as("each", "item"),
        lambda tokens: tokens[-1].text == "one",
    ),
    Rewrite("num", "num num", merge_as("unsupported"), _is_grouped_by_space),
    Rewrite("over", f"num [over within] (?= {_MODIFIER}* {_UNIT})", _move_limit_before_number),
    Rewrite("ordinal", "ordinal num days", merge_as("unknown")),
    Rewrite("half", "half article (?= hours)", keep_tokens(0)),
    Rewrite("over", "num over [km miles hours kg yuan]", keep_tokens(0, 2, 1), require_text("+", index=1)),
    Rewrite(
        "num", "(?<! [at to reach until by later weekdays daypart]) num inert | num year", merge_as("unknown")
    ),
    Rewrite("yuan", "yuan num (?! yuan)", _merge_currency_prefix),
    Rewrite("num", f"num half? {_MODIFIER}{{0,4}}? {_UNIT}", _merge_quantity),
    Rewrite("half", f"half {_UNIT}", _merge_quantity),
    Rewrite("article", f"article [whole rest]? {_UNIT}", _merge_quantity),
    Rewrite("article", "article", _DELETE),
    Rewrite("nminutes", "nminutes (conj? nminutes | half)", _add_minutes_to_hours),
    Rewrite("ndays", "(?<= num) ndays", merge_as("per", "day"), require_text("a day")),
    Rewrite("half", "nkg half", _add_half_unit),
    Rewrite("weeks", "(?<= nminutes) weeks", merge_as("per", "week")),  # "a 60-hour week"
    Rewrite("days", "(?<= nminutes) days", merge_as("per", "day")),
    Rewrite("any", "any days", merge_as("per", "day"), require_text("any")),
    Rewrite("delay", "delay rest (?! [nminutes until time])", keep_tokens(1), require_value("end")),
    Rewrite("later", "neg later (?= [time day])", merge_as("by"), require_text(*_LATER_THAN, index=1)),
    # Beside a sum of money, "fine" is a penalty and not a permission.
    Rewrite("permit", _PERMIT_BESIDE_MONEY, merge_as("fine"), require_text("fine")),
    Rewrite("fine", "fine comma (?= [nyuan num])", keep_tokens(0)),
    Rewrite("waive", "(?<= weekdays) waive", merge_as("permit")),
    Rewrite(
        "waive", _WAIVE_BEFORE_VERB, merge_as("neg", "strong"), lambda tokens: not tokens[0].text.isascii()
    ),
    Rewrite("per", "per nminutes [li within]?", keep_tokens(0), _is_daily_24_hours),
    Rewrite("every", "every nminutes", merge_as("per", "day"), require_value(DAY_MINUTES, index=1)),
    Rewrite(
        "neg",
        "neg (?= [nyuan nkm]) | (?<= price) neg (?= num)",
        merge_as("under"),
        require_text(*load_cues("absence")),
    ),
    Rewrite("jiao", "jiao", merge_as("unknown")),
    Rewrite("nyuan", "nyuan [num nyuan]", _merge_decimal_yuan),
    Rewrite("single", "(?<= [atleast under]) num single", _convert_to_fare, _is_fare_per_load),
    Rewrite(
        "must",
        "must [deadhead per order haul work duration distance that]+ reach (?= [nkm nminutes norders])",
        _convert_to_maximum,
        require_text("keep", "hold", "restrict"),
    ),
    Rewrite(
        "otherwise",
        "(?<= [num nyuan single daypart per ndays]) otherwise (?= [stop comma] | $)",
        merge_as("breach"),
    ),
    Rewrite(
        "over",
        "(?<= comma) over (?= [nkm nminutes] fine)",
        merge_as("each"),
        require_text("超", "超了", "超出"),
    ),
    *(Rewrite(kind, _UNIT_OF_FINE, _merge_unit_of_fine) for kind in ("each", "every")),
    Rewrite("nyuan", "(?<= nyuan) nminutes", merge_as("perhour"), require_text("an hour")),
    Rewrite("num", "(?<= num) nminutes", merge_as("perhour"), require_text("an hour")),
    Rewrite("num", f"[km miles] {_RATE_MODIFIER}* per? {_RATE_MODIFIER}+ num", _attach_leading_unit),
    Rewrite("nyuan", "nyuan nkm", _merge_rate),
    Rewrite("perkm", "[nyuan num] perkm", _merge_rate),
    Rewrite("perkm", f"perkm {_RATE_MODIFIER}* [nyuan num]", _merge_rate),
    Rewrite("nkm", f"nkm {_RATE_MODIFIER}* nyuan", _merge_rate),
    *(
        Rewrite(kind, f"between? [num {kind}] [to reach conj] {kind}", _expand_interval)
        for kind in ("nkm", "nyuan", "nminutes", "nkg")
    ),
    Rewrite("num", "[nkm nyuan nkg] conj [over under] num (?= [stop comma] | $)", _inherit_unit),
    Rewrite("over", f"neg over (?= {_BAN_OBJECT})", keep_tokens(0), require_text("more", index=1)),
    Rewrite("over", "neg [must permit]* over", merge_as("atmost", "negated")),
    Rewrite("later", "later (?= [nkm nyuan norders nminutes])", merge_as("over"), require_text("past")),
    Rewrite("under", "neg [must permit]* under", merge_as("atleast", "negated")),
    Rewrite("full", "neg full", merge_as("under")),
]
