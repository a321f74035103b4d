"""Measures how often a model infers the right options from a question, and how often its prose is accepted.

usage: python -m scripts.review_with_model model=endpoint model.url=URL
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from fleet.core.errors import FleetError
from fleet.model.blocking import BlockingClient, open_model
from fleet.review.question import resolve_request
from fleet.review.request import Request
from fleet.review.workflow import review
from sims.commands.review import ReviewOptions
from sims.config.options import parse_options
from tests.review.generated_panels import PanelDesign

CITIES = ["Lyon", "Nice", "Lille", "Metz", "Brest", "Dijon", "佛山市", "东莞市", "惠州市", "中山市"]
EXPECTED_OPTIONS = {
    "Metz got free listings on 8 March. Are there more orders?": ("orders", {"Metz"}, 8),
    "What did the March 5 toll refund in Lille and Lyon do to income?": (
        "driver_income",
        {"Lille", "Lyon"},
        5,
    ),
    "Did the new matching in Dijon, live since 2026-03-09, cut deadhead?": ("deadhead_km", {"Dijon"}, 9),
    "Unlike Brest, Nice had a coupon from March 7. Did it sell more?": ("orders", {"Nice"}, 7),
    "中山3月6日开始派单改版，空驶里程有变化吗？": ("deadhead_km", {"中山市"}, 6),
    "东莞、惠州在3月10日发了优惠券，订单涨了吗？": ("orders", {"东莞市", "惠州市"}, 10),
}
"""The outcome, the treated cities and the first treated day of March that each question states."""


def write_panel_file(directory: Path, effect: float) -> str:
    """Write a panel in which the first five cities are treated from 7 March, and return its path."""
    outcome = PanelDesign(5, 5).generate_panel(1, effect).outcome
    city, day = np.indices(outcome.shape).reshape(2, -1)
    table = pd.DataFrame({"city": np.array(CITIES)[city], "date": np.datetime64("2026-03-01") + day})
    for column, scale in {"orders": 1, "driver_income": 300, "deadhead_km": 7}.items():
        table[column] = (scale * outcome.ravel()).round(1)
    table.to_csv(path := directory / f"{effect}.csv", index=False)
    return str(path)


def evaluate_questions(model: BlockingClient, directory: Path) -> None:
    """Print the options that `model` infers from each question, and whether they are right."""
    panel = write_panel_file(directory, effect=5)
    for question, (outcome, cities, day) in EXPECTED_OPTIONS.items():
        try:
            request = resolve_request(Request(panel=panel, question=question), model).request
        except FleetError as error:
            print("refused", error)
            continue
        actual = (request.unit, request.time, request.outcome, set(request.treated_units), request.start)
        print(
            "right" if actual == ("city", "date", outcome, cities, f"2026-03-{day:02}") else "WRONG", actual
        )


def evaluate_prose(model: BlockingClient, directory: Path) -> None:
    """Print each draft and its violations, for a positive, zero and negative effect in each language."""
    options = {"unit": "city", "time": "date", "outcome": "orders", "start": "2026-03-07"}
    for language, effect in product(("en", "zh"), (5, 0, -5)):
        panel = write_panel_file(directory, effect)
        request = Request(panel=panel, treated_units=CITIES[:5], language=language, **options)
        for draft in review(request, directory / f"{language}{effect}", model).report.rounds:
            details = [violation.detail for violation in draft.violations]
            print(effect, draft.prose.author, details or "passed", draft.prose.interpretation, flush=True)


if __name__ == "__main__":
    settings = parse_options(ReviewOptions, sys.argv[1:], __doc__, "review").model
    with open_model(settings) as client, tempfile.TemporaryDirectory() as temporary_directory:
        evaluate_questions(client, Path(temporary_directory))
        evaluate_prose(client, Path(temporary_directory))
