"""The decision agent's prompt under `policy.values=hidden`. It shows what code computes, and no valuation."""

from pathlib import Path
from typing import NamedTuple

from fleet.model.prompts import Prompt

FIGURES_PROMPT = Prompt.from_file(Path(__file__).with_suffix(".txt"))


class OptionFigures(NamedTuple):
    """The fields of an option that the prompt may use."""

    kind: str
    starts: int
    ends: int
    net_yuan: float
    fine_yuan: float


def describe_figures(option: OptionFigures, current_minute: int) -> str:
    """Return the option's line in the prompt. A small model compares numbers of one width most easily."""
    kind = "later" if option.kind == "take" and option.starts > current_minute else option.kind
    hours, profit_yuan = (option.ends - current_minute) / 60, round(option.net_yuan - option.fine_yuan)
    return f"{kind} {hours:02.0f}h {'loss' if profit_yuan < 0 else 'profit'} {abs(profit_yuan):04}"
