"""`fleet eval` against scripted readers: its statistics, call log, resume, results and page."""

import asyncio
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.model.scripted import Fault, ScriptedModel
from fleet.model.stand_in import run_mock_server
from fleet.storage.evaluation_schema import Evaluation
from fleet.training.evaluation import benchmark
from fleet.training.evaluation.benchmark import Trial
from fleet.training.evaluation.call_log import CallLog, LoggedTransport
from fleet.training.evaluation.statistics import estimate_rate, estimate_ratio
from sims.cli import main
from tests.model import scripted_readers

read_perfectly = scripted_readers.combine_scripts(scripted_readers.read_correctly)
read_randomly = scripted_readers.combine_scripts(scripted_readers.read_randomly)


@pytest.fixture(autouse=True)
def tiny_benchmark(monkeypatch):
    monkeypatch.setitem(
        benchmark.MARKET_OPTIONS, "cargo.phrasings", "train"
    )  # the scripted readers know these
    trials = {"reader": Trial((1,), 40, 7), "team": Trial((1,), 2, 1), "agent": Trial((1,), 2, 1)}
    monkeypatch.setitem(
        benchmark.SIZES,
        "small",
        replace(benchmark.SIZES["small"], sentence_count=12, note_count=40, trials=trials),
    )


def run_eval(script, output_directory, *options, expected_status=0):
    """Return the results, and the requests that reached the server."""
    requests = []

    def record_and_answer(request):
        requests.append(json.dumps(request, sort_keys=True))
        return script(request)

    with run_mock_server(record_and_answer) as server:
        arguments = ["model=endpoint", f"model.url={server.url}", f"out={output_directory}", *options]
        assert main(["eval", *arguments]) == expected_status
    return Evaluation.from_directory(Directory(output_directory)), requests


def test_ratio_interval_ends_where_a_paired_t_test_rejects():
    rng = np.random.default_rng(0)
    gaps = rng.normal(5, 4, 15)
    gains = 0.6 * gaps + rng.normal(0, 2, 15)
    ratio = estimate_ratio(gains, gaps)
    assert ratio.low < ratio.value == pytest.approx(gains.mean() / gaps.mean())
    assert [ttest_1samp(gains - end * gaps, 0).pvalue for end in (ratio.low, ratio.high)] == pytest.approx(
        [0.05] * 2
    )
    assert estimate_ratio(gains, gaps - gaps.mean() + 0.1) is None
    assert estimate_ratio(gaps, gaps).low == pytest.approx(1)


def test_rate_interval_is_wilsons():
    rate = estimate_rate([True] * 8 + [False] * 2)
    assert (rate.value, rate.low, rate.high) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)


def send_requests(log, script, texts, timeout_seconds=1):
    """Send the requests at once, and return the texts that reached the server."""
    received = []
    model = ScriptedModel(
        lambda request: received.append(request["messages"][0]["content"]) or script(request)
    )
    transport = LoggedTransport(model, log)

    async def send_all():
        payloads = ({"messages": [{"content": text}]} for text in texts)
        await asyncio.gather(
            *(transport.send("/chat/completions", item, timeout_seconds) for item in payloads)
        )

    asyncio.run(send_all())
    return received


def test_call_log_sends_each_request_once_and_survives_a_truncated_line(tmp_path):
    path = tmp_path / "calls.jsonl"
    assert send_requests(CallLog(path), lambda _: "ok", "abab") == ["a", "b"]
    path.write_bytes(path.read_bytes()[:-5])
    log = CallLog(path)
    assert send_requests(log, lambda _: "ok", "abc") == ["b", "c"]
    log.stage = "later"
    assert send_requests(log, lambda _: "ok", "a") == []
    assert [CallLog(path).summarize_usage(stage).calls for stage in ("", "later")] == [3, 1]
    path.write_bytes(b"?\n" + path.read_bytes())
    with pytest.raises(FleetError, match="damaged"):
        CallLog(path)


def test_call_log_does_not_reuse_an_overload_or_a_timeout(tmp_path):
    log = CallLog(tmp_path / "calls.jsonl")
    send_requests(log, lambda _: Fault(status=503), "a")
    send_requests(log, lambda _: Fault(delay_seconds=1), "b", timeout_seconds=0.001)
    assert log.summarize_usage("").failed_calls == 1
    assert send_requests(log, lambda _: "ok", "ab") == ["a", "b"]


def test_accuracy_tells_readers_apart_and_one_escaped_page_compares_them(tmp_path, capsys):
    label = "<script>alert(1)</script>"
    perfect, requests = run_eval(
        read_perfectly, tmp_path / "a", "parts=[sentences,notes]", f"label='{label}'"
    )
    invalid, _ = run_eval(lambda _: "?", tmp_path / "b", "parts=notes")
    assert {rate.value for rate in perfect.stages["notes"].accuracy["model"].values()} == {1}
    assert {rate.value for rate in invalid.stages["notes"].accuracy["model"].values()} == {0}
    assert perfect.stages["notes"].accuracy["blind"]["all"].value == 0.5
    assert perfect.stages["sentences"].accuracy["parser"]["misread"].total == 12
    assert sum(result.usage.calls for result in perfect.stages.values() if result.usage) == len(requests)

    assert main(["compare", str(tmp_path / "a"), str(tmp_path / "b"), f"out={tmp_path / 'both'}"]) == 0
    page = (tmp_path / "both/report.html").read_text("utf-8")
    assert label not in page and "&lt;script&gt;alert(1)" in page and "stand-in" in page
    assert "keyword reader" in capsys.readouterr().out
    (tmp_path / "both/report.html").unlink()
    assert main(["report", f"run={tmp_path / 'both'}"]) == 0
    assert (tmp_path / "both/report.html").read_text("utf-8") == page


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": "full"}, "differ in the size"),
        ({"benchmark": 99}, "benchmark version"),
        ({"format": 99}, "upgrade"),
    ],
)
def test_other_benchmarks_are_not_compared(tmp_path, capsys, change, message):
    evaluation, _ = run_eval(read_randomly, tmp_path / "a", "parts=notes")
    evaluation.model_copy(update=change).write_file(Directory(tmp_path / "b"))
    assert main(["compare", str(tmp_path / "a"), str(tmp_path / "b"), f"out={tmp_path / 'both'}"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "both").exists()


def test_directory_of_other_options_is_refused_and_kept(tmp_path, capsys):
    evaluation, _ = run_eval(read_randomly, tmp_path, "parts=notes")
    for option in ("size=full", "team.shortlist=4"):
        assert run_eval(read_randomly, tmp_path, option, expected_status=2) == (evaluation, [])
        assert f"holds an evaluation with {option.partition('=')[0]}" in capsys.readouterr().err


def test_prompt_of_the_note_reader_applies_to_the_accuracy_stage(tmp_path):
    (tmp_path / "prompt.txt").write_text("Read it well.")
    option = f"team.agents.note_reader.prompt={tmp_path / 'prompt.txt'}"
    _, requests = run_eval(read_perfectly, tmp_path / "out", "parts=notes", option)
    assert sum("Read it well." in request for request in requests) == 40


@pytest.mark.slow
def test_perfect_reader_recovers_the_gap_and_a_random_one_does_not(tmp_path):
    perfect, requests = run_eval(read_perfectly, tmp_path / "perfect")
    random, _ = run_eval(read_randomly, tmp_path / "random", "parts=team")
    assert list(perfect.stages) == ["sentences", "notes", "reader", "team", "agent"]
    assert len(set(requests)) == len(requests)
    perfect_earnings, random_earnings = (item.stages["reader"].earnings for item in (perfect, random))
    assert (
        perfect_earnings.gap_shares["model"].value
        > 0.8
        > 0.2
        > abs(random_earnings.gap_shares["model"].value)
    )
    assert perfect_earnings.differences["blind"].low > 0
    assert perfect.stages["reader"].inputs_hash == random.stages["reader"].inputs_hash
    assert [result.earnings.dropped_drivers for result in perfect.stages.values() if result.earnings] == [
        0
    ] * 3
    assert "of the gap" in (tmp_path / "perfect/report.html").read_text("utf-8")


@pytest.mark.slow
def test_stopped_evaluation_resumes_without_repeating_an_answered_call(tmp_path, monkeypatch):
    monkeypatch.setitem(benchmark.SIZES["small"].trials, "reader", Trial((1,), 4, 2))
    expected, all_requests = run_eval(read_perfectly, tmp_path / "whole", "parts=[notes,team]")
    answered = []

    def fail_in_the_last_stage(request):
        if len(answered) >= len(all_requests) - 3:
            return Fault(status=503)
        answered.append(json.dumps(request, sort_keys=True))
        return read_perfectly(request)

    options = "parts=[notes,team]", "model.patience_seconds=0.3"
    stopped, _ = run_eval(fail_in_the_last_stage, tmp_path / "stopped", *options, expected_status=2)
    assert stopped.pending_stages == ("team",)
    with run_mock_server(read_perfectly) as server:
        assert main(["resume", f"run={tmp_path / 'stopped'}", f"model.url={server.url}"]) == 0
    assert len(server.calls) == 3
    resumed = Evaluation.from_directory(Directory(tmp_path / "stopped"))
    for stage, result in expected.stages.items():
        assert resumed.stages[stage].model_dump(exclude={"usage"}) == result.model_dump(exclude={"usage"})
        assert resumed.stages[stage].usage.calls == result.usage.calls
