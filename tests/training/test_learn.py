"""`fleet learn`: loss attribution, lesson generation, paired trials and the lessons file."""

from contextlib import closing

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from fleet.core.errors import FleetError
from fleet.model.blocking import BlockingClient
from fleet.model.scripted import ScriptedModel
from fleet.model.settings import ModelSettings
from fleet.model.stand_in import run_mock_server
from fleet.policies.team.lessons import LessonFile
from fleet.training.acceptance import PairedGain
from fleet.training.cases import DecisionCase, LossFinding, find_losses
from fleet.training.lesson_generation import generate_lesson
from sims.cli import main
from sims.workflows.simulation import run_scenario
from tests.model.scripted_runs import (
    build_ranking_script,
    build_scenario,
    get_agent_name,
    get_instructions,
    get_question,
    run_with_script,
)

USEFUL_LESSON = "Choose the highest worth, not the lowest."
USELESS_LESSON = "Keep the windscreen clean."


def choose_worst_until_taught(request):
    """Rank the worst option first unless the instructions have USEFUL_LESSON.

    When asked for a lesson, give USELESS_LESSON, and USEFUL_LESSON once that has been tried.
    """
    if get_agent_name(request) == "coach":
        return {"lesson": USEFUL_LESSON if USELESS_LESSON in get_question(request) else USELESS_LESSON}
    if "structured_outputs" not in request:
        return "{}"
    return build_ranking_script("worth", highest_first=USEFUL_LESSON in get_instructions(request))(request)


def test_learn_keeps_useful_lesson_and_rejects_useless_lesson(tmp_path):
    options = {"days": 3, "name": "workflow", "autonomy": "unlimited"}
    lessons_path = tmp_path / "learned/lessons.yaml"
    with run_mock_server(choose_worst_until_taught) as server:
        baseline_run = run_scenario(build_scenario(tmp_path / "baseline", server.url, **options))
        arguments = [f"run={baseline_run}", f"out={lessons_path.parent}", "tries=1", "seeds=2", "rounds=2"]
        assert main(["learn", *arguments]) == 0
        options["lessons"] = str(lessons_path)
        taught_run = run_scenario(build_scenario(tmp_path / "taught", server.url, **options))
    lesson_file = LessonFile.from_file(lessons_path)
    first_round, second_round = lesson_file.rounds
    outcomes = [(trial.lesson, trial.kept) for trial in first_round.trials + second_round.trials]
    assert lesson_file.lessons == {"decision": (USEFUL_LESSON,)}
    assert outcomes == [(USELESS_LESSON, False), (USEFUL_LESSON, True)]
    assert (first_round.seeds, second_round.seeds) == ((1, 2), (3, 4))
    assert first_round.net_after_yuan == first_round.net_before_yuan
    assert second_round.net_after_yuan > second_round.net_before_yuan
    assert taught_run.read_summary()["net"] > baseline_run.read_summary()["net"]
    assert taught_run.read_manifest()["policies"]["workflow"]["lessons"] == {"decision": [USEFUL_LESSON]}


def test_find_losses_reports_fines_idle_time_and_regret(tmp_path):
    preference = {"content": "Keep it short.", "penalty_amount": 900, "rule": [{"kind": "limit"}]}
    script = build_ranking_script("worth|gain", highest_first=False)
    run = run_with_script(script, tmp_path, preferences=[preference], autonomy="unlimited", off="preference")
    findings = find_losses(run.directory, dict.fromkeys(["d0", "d1", "d2", "d3"], 6000))
    worst_by_kind = {finding.worst.loss_kind: finding.worst for finding in reversed(findings)}
    totals_yuan = [finding.total_yuan for finding in findings]
    assert {"fine", "idle time", "regret"} <= set(worst_by_kind)
    assert (worst_by_kind["fine"].agent, worst_by_kind["fine"].loss_yuan) == ("decision", 900)
    assert totals_yuan == sorted(totals_yuan, reverse=True)
    assert all(finding.best.loss_yuan <= finding.worst.loss_yuan for finding in findings)


@pytest.mark.parametrize(
    ("generated_text", "expected_lesson"),
    [
        (USEFUL_LESSON, USEFUL_LESSON),
        ("A good case:", None),
        ("A bad case: idle 0 h", None),
        ("A: worth 120", None),
        ("", None),
    ],
)
def test_generate_lesson_rejects_copy_of_prompt(generated_text, expected_lesson):
    case = DecisionCase("decision", "regret", 50, "A: worth 120\nB: worth 170", "A")
    model = ScriptedModel(lambda _: {"lesson": generated_text})
    with closing(BlockingClient(ModelSettings(), [model])) as client:
        assert generate_lesson(client, LossFinding(case, case, 50), []) == expected_lesson


def test_lower_bound_matches_one_sided_t_test():
    gains = np.random.default_rng(0).normal(5, 10, 12)
    expected_bound = ttest_1samp(gains, 0, alternative="greater").confidence_interval().low
    assert PairedGain.from_nets(gains, np.zeros(len(gains))).lower_bound_yuan == pytest.approx(expected_bound)


def test_learn_rejects_run_without_agents(tmp_path, capsys):
    run = run_with_script(choose_worst_until_taught, tmp_path / "run", name="greedy", days=1)
    assert main(["learn", f"run={run.directory}", f"out={tmp_path}/learned"]) == 2
    assert "policy=team" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("version: 2", "format 2"),
        ("lessons: {boss: [Work.]}", "lessons.boss"),
        ("lessons: {search: [a, b, c, d]}", "at most 3"),
        ("lessons: [", "cannot read"),
    ],
)
def test_lesson_file_rejects_invalid_content(tmp_path, content, expected_message):
    (tmp_path / "lessons.yaml").write_text(content)
    with pytest.raises(FleetError, match=expected_message):
        LessonFile.from_file(tmp_path / "lessons.yaml")
