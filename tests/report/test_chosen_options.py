"""The report and `fleet explain` mark the option that a step carried out, and show the fine that it cost."""

import pytest

from fleet.report.explanation import explain_step
from fleet.storage.run_directory import RunDirectory
from sims import api

DAYTIME_BAN = "每天6点到22点不出车。"


@pytest.fixture(scope="module")
def contested_run(simulate_run):
    """Six drivers rank the same listings at the same minute, so the last one hauls its sixth option."""
    return simulate_run([{}] * 6, [{"price_yuan": 3000 - 20 * index} for index in range(6)], days=1)


@pytest.fixture(scope="module")
def capped_run(simulate_run):
    """The cap is far below a day's income, so the planner soon pays it."""
    preference = {"content": DAYTIME_BAN, "penalty_amount": 70, "penalty_cap": 420}
    return simulate_run([{"preferences": [preference]}], days=9)


def list_rows(run_directory, table_name, **values):
    rows = api.open_run(run_directory).table(table_name).to_pylist()
    return [row for row in rows if values.items() <= row.items()]


def find_marked_line(explanation):
    [line] = [line for line in explanation.splitlines() if line.startswith(">")]
    return line.split()


def show_step(page, driver_id, step_index):
    page.locator("#driver-table a", has_text=driver_id).click()
    page.locator("#explanation code", has_text=f"driver={driver_id} ").wait_for()
    while not (text := page.inner_text("#explanation code")).endswith(f"step={step_index}"):
        page.click("#next-step" if int(text.rpartition("=")[2]) < step_index else "#previous-step")


def find_omitted_fine(run_directory):
    """Return the last row of `fines` that charges a fine, for which the planner's estimate is 0."""
    fine = [row for row in list_rows(run_directory, "fines") if row["fine_yuan"]][-1]
    assert list_rows(run_directory, "decisions", step=fine["step"], rank=0)[0]["fine_yuan"] == 0
    return fine


def test_explain_marks_listing_of_every_claim(contested_run):
    claims = [row for row in list_rows(contested_run, "steps") if row["cargo_id"]]
    assert len([claim for claim in claims if claim["acted"] < 10]) == 6 + 5 + 4 + 3 + 2 + 1
    for claim in claims:
        explanation = explain_step(RunDirectory(contested_run), claim["driver_id"], step_index=claim["step"])
        assert find_marked_line(explanation)[1:3] == ["take", claim["cargo_id"]]


@pytest.mark.browser
def test_panel_highlights_listing_of_every_fallback(contested_run, open_run_report):
    [order] = list_rows(contested_run, "orders", cargo_id="C5")
    page = open_run_report(contested_run)
    for claim in list_rows(contested_run, "steps", driver_id=order["driver_id"])[: order["step"] + 1]:
        show_step(page, claim["driver_id"], claim["step"])
        cells = page.locator("#explanation tr.chosen td").all_inner_texts()
        assert cells[0] == f"take {claim['cargo_id']}"
    assert cells[1:4] == ["", f"{order['fare_yuan'] - order['cost_yuan']:,.0f}", "0"]
    assert "stores only the best 3 options" in page.inner_text("#explanation")


def test_explain_marks_no_immediate_take_while_driver_finishes_stay(simulate_run):
    preference = {
        "content": "每天22点前回到家（23.10，113.30），次日7点前不接单不空跑。",
        "penalty_amount": 3000,
    }
    run_directory = simulate_run([{"preferences": [preference]}], days=4)
    waits = list_rows(run_directory, "steps", outcome="waited")
    explanations = [explain_step(RunDirectory(run_directory), "D0", step_index=row["step"]) for row in waits]
    stays = [text for text in explanations if "had to finish a stay" in text]
    assert stays and all(find_marked_line(text)[1] == "wait" for text in stays)


def test_explain_shows_fine_of_cap_that_planner_chose_to_pay(capped_run):
    fine = find_omitted_fine(capped_run)
    explanation = explain_step(RunDirectory(capped_run), "D0", step_index=fine["step"])
    assert find_marked_line(explanation)[-4] == f"-{fine['fine_yuan']:.0f}"
    assert "chose to pay this preference's cap of 420 yuan" in explanation


@pytest.mark.browser
def test_panel_shows_fine_of_cap_that_planner_chose_to_pay(capped_run, open_run_report):
    fine, page = find_omitted_fine(capped_run), open_run_report(capped_run)
    show_step(page, "D0", fine["step"])
    assert page.locator("#explanation tr.chosen td").all_inner_texts()[3] == f"{fine['fine_yuan']:.0f}"
    assert "chose to pay this preference's cap of 420 yuan" in page.inner_text("#explanation")


@pytest.mark.parametrize(
    ("fields", "expected_reason"),
    [
        ({"content": DAYTIME_BAN, "rule": {"kind": "window"}, "start_time": "2026-03-09"}, "had not seen"),
        ({"content": "每天至少接20单。"}, "in earlier decisions"),
        ({"content": "Something vague", "rule": {"kind": "window"}}, "did not parse this rule"),
    ],
)
def test_fine_with_another_cause_is_not_attributed_to_cap(simulate_run, fields, expected_reason):
    preference = {"penalty_amount": 70, "penalty_cap": 70, **fields}
    run_directory = simulate_run([{"preferences": [preference]}], days=1)
    fined_step = list_rows(run_directory, "fines")[0]["step"]
    explanation = explain_step(RunDirectory(run_directory), "D0", step_index=fined_step)
    assert expected_reason in explanation and "chose to pay" not in explanation
