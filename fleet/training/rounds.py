"""One round of learning, in which each proposed lesson must show a gain in paired runs."""

from collections.abc import Callable, Sequence
from statistics import fmean

from fleet.model.blocking import BlockingClient
from fleet.policies.team.lessons import MAX_LESSONS_PER_AGENT, LearningRound, LessonFile, Lessons, LessonTrial
from fleet.training.acceptance import PairedGain
from fleet.training.cases import LossFinding
from fleet.training.lesson_generation import generate_lesson


def run_learning_round(
    lesson_file: LessonFile,
    findings: Sequence[LossFinding],
    client: BlockingClient,
    seeds: Sequence[int],
    run_trial: Callable[[Lessons, int], Sequence[float]],
) -> LessonFile:
    """Generate and test a lesson for each of `findings`.

    Args:
        lesson_file: The lessons and the rounds so far.
        findings: The losses to address, in order. Each lesson is tested on top of those already kept.
        client: The model that writes the lessons.
        seeds: The seeds of the paired runs.
        run_trial: Runs the fleet with the given lessons and seed, and returns each driver's net.

    Returns:
        A copy of `lesson_file` with the kept lessons and this round added.
    """
    lessons, trials = lesson_file.lessons, list[LessonTrial]()
    earlier_trials = [trial for round_ in lesson_file.rounds for trial in round_.trials]
    initial_nets = current_nets = [net for seed in seeds for net in run_trial(lessons, seed)]
    for finding in findings:
        agent = finding.worst.agent
        tried_lessons = [trial.lesson for trial in earlier_trials + trials if trial.agent == agent]
        if (lesson := generate_lesson(client, finding, tried_lessons)) is None:
            continue
        # An agent at its limit loses its oldest lesson, so that prompts do not grow.
        proposed_lessons = lessons | {agent: (*lessons.get(agent, ()), lesson)[-MAX_LESSONS_PER_AGENT:]}
        proposed_nets = [net for seed in seeds for net in run_trial(proposed_lessons, seed)]
        trials.append(_build_trial(lesson, finding, PairedGain.from_nets(proposed_nets, current_nets)))
        if trials[-1].kept:
            lessons, current_nets = proposed_lessons, proposed_nets
    before_yuan, after_yuan = round(fmean(initial_nets), 2), round(fmean(current_nets), 2)
    new_round = LearningRound(
        seeds=seeds, net_before_yuan=before_yuan, net_after_yuan=after_yuan, trials=trials
    )
    return LessonFile(lessons=lessons, rounds=(*lesson_file.rounds, new_round))


def _build_trial(lesson: str, finding: LossFinding, gain: PairedGain) -> LessonTrial:
    return LessonTrial(
        agent=finding.worst.agent,
        lesson=lesson,
        evidence=finding.worst.loss_kind,
        gain_yuan=round(gain.mean_yuan, 2),
        at_least_yuan=round(gain.lower_bound_yuan, 2),
        kept=gain.is_accepted,
    )
