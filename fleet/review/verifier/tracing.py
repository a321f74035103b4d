"""Traces each number in a report to the part of the findings that its section describes."""

import re
from collections.abc import Iterator

from fleet.review.verifier.document import TextBlock
from fleet.review.verifier.patterns import get_check_pattern, search_text
from fleet.review.verifier.schema import FindingsJson

_NUMBER = re.compile(
    r"(?P<below><\s*)?(?P<digits>-?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+))(?P<percent>\s*[%％])?"
)
_SERIES_KEYS = ("draws", "events", "courses")  # These hold so many numbers that any figure would match one.


def is_rounded_from(text: str, value: float) -> bool:
    """Return whether `value`, rounded to as many decimals as the number `text` has, is that number."""
    decimal_count = len(text.partition(".")[2])
    return abs(float(text.replace(",", "")) - value) <= 0.5 * 10**-decimal_count + 1e-12 * abs(value)


def find_untraced_numbers(blocks: list[TextBlock], findings: FindingsJson) -> Iterator[str]:
    """Yield each number in `blocks`, and each code span with a digit, that `findings` does not contain."""
    specification = findings["specification"]
    periods = [specification["since"], specification["until"], *specification["starts"]]
    names = [specification["outcome"], *periods, *specification["treated_units"]]
    texts = [value for _, value in _iterate_leaves(findings) if isinstance(value, str)]
    texts += map("=".join, findings["read_from_question"].items())
    known_spans = {" ".join(text.split()) for text in texts}
    for block in blocks:
        yield from (span for span in block.code_spans if re.search(r"\d", span) and span not in known_spans)
        leaves = _iterate_leaves(_select_scope(block, findings))
        numbers = [(key, leaf) for key, leaf in leaves if type(leaf) is int or type(leaf) is float]
        fractions = [findings["confidence"], *(leaf for key, leaf in numbers if key in ("relative", "share"))]
        p_values = [leaf for key, leaf in numbers if key == "p_value"]
        for match in _NUMBER.finditer(_remove_names(block.text, names)):
            digits = match["digits"]
            if match["percent"]:
                is_traced = any(is_rounded_from(digits, 100 * fraction) for fraction in fractions)
            elif match["below"]:
                is_traced = any(p_value < float(digits.replace(",", "")) for p_value in p_values)
            else:
                is_traced = digits in periods or any(is_rounded_from(digits, value) for _, value in numbers)
            if not is_traced:
                yield match[0]


def _remove_names(text: str, names: list[str]) -> str:
    """Remove the `names` that contain digits from `text`, since those digits are not the report's figures."""
    for name in names:
        if name in text and re.search(r"\d", name) and not _NUMBER.fullmatch(name):
            text = re.sub(rf"(?<![\d.,-]){re.escape(name)}(?![\d])", " ", text)
    return text


def _iterate_leaves(tree: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Yield each scalar of a JSON `tree` with its key, except those in a long series."""
    if not isinstance(tree, dict | list):
        yield key, tree
    elif key not in _SERIES_KEYS:
        for child_key, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _iterate_leaves(child, str(child_key))


def _select_scope(block: TextBlock, findings: FindingsJson) -> object:
    """Return the part of `findings` from which the numbers in `block` may come."""
    estimation, sample, checks = findings["estimation"], findings["sample"], findings["checks"]
    if block.section == "robustness":
        return [checks[name] for name in checks if search_text(get_check_pattern(name), block.subheading)]
    scopes = {
        "truth": [findings["truth"]],
        "method": [sample, findings["standard_error"], estimation["weights"]],
        "attribution": findings["attribution"],
        "risks": sample["notes"],
    }
    counts = [sample["treated"], sample["controls"]]
    return scopes.get(block.section, [estimation["effect"], {"relative": estimation["relative"]}, counts])
