"""Parses numbers that are written in Chinese characters, English words or digits."""

CHINESE_DIGITS = dict(zip("零〇一二两俩三仨四五六七八九", map(int, "00122233456789"), strict=True))
_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10000, "hundred": 100, "thousand": 1000}
_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ENGLISH_NUMBERS = (
    {word: value for value, word in enumerate(f"{_ONES} seventeen eighteen nineteen".split(), 1)}
    | {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
    | {"dozen": 12}
)
NUMERALS = {*CHINESE_DIGITS, *_SCALES, *ENGLISH_NUMBERS, "廿"}
MAX_NUMBER = 10**7


def continues_number(previous: str, atom: str) -> bool:
    """Return whether `atom` belongs to the same number as the numeral `previous`."""
    if atom in ENGLISH_NUMBERS:
        return previous in _SCALES or (ENGLISH_NUMBERS.get(previous, 0) >= 20 and ENGLISH_NUMBERS[atom] < 10)
    return atom in _SCALES or (atom in CHINESE_DIGITS and previous in (*CHINESE_DIGITS, *_SCALES, "廿"))


def parse_number(numerals: list[str]) -> float | None:
    """Return the value of `numerals`, or None if it is vague, as 三四 is, or exceeds `MAX_NUMBER`."""
    total = group = digit = 0.0
    scale, previous = 1, ""
    for numeral in numerals:
        if numeral in _SCALES:
            scale = _SCALES[numeral]
            if scale >= 10000 or numeral == "thousand":
                total, group = total + (group + digit or 1) * scale, 0
            else:
                group += (digit or 1) * scale
            digit = 0
        elif numeral == "廿":
            group += 20
        elif numeral in CHINESE_DIGITS:
            if CHINESE_DIGITS.get(previous):
                return None
            digit = CHINESE_DIGITS[numeral]
        else:
            digit += ENGLISH_NUMBERS.get(numeral) or float(numeral.replace(",", ""))
        previous = numeral
    # A final digit takes the next smaller scale: 一百五 is 150, and 两千三 is 2,300.
    if len(numerals) > 2 and numerals[-1] in CHINESE_DIGITS and numerals[-2] in _SCALES:
        digit *= scale // 10
    value = total + group + digit
    return value if value <= MAX_NUMBER else None
