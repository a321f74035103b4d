"""Searches a sweep's options with Optuna's TPE sampler. A trial's score is its mean figure over the seeds.

Hydra's Optuna plugin is not used: it needs Optuna 2 or Hydra 1.4, and its jobs would not share a Ray session.
"""

import optuna

from fleet.core.errors import FleetError
from sims.sweeps.search_space import GridRunner, SearchSpace, TuningRange
from sims.sweeps.storage import score_rows


def run_trials(space: SearchSpace, run_grid: GridRunner) -> None:
    """Run the untuned defaults and then `sweep.trials` trials.

    The sampler is seeded, so a resumed sweep asks for the same jobs again. A trial fails if any of its
    jobs fails, drops a driver or lacks `sweep.metric`.

    Args:
        space: The options to tune.
        run_grid: Runs a job for each set of options, and returns their rows in the same order.

    Raises:
        FleetError: No option has more than one value.
    """
    if not space.swept_keys:
        raise FleetError("nothing to tune: give an option a range, as in 'policy.NAME=interval(0,1)'")
    settings, trial_count = space.settings, space.settings.trials or 0
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=settings.seed, constant_liar=True)
    study = optuna.create_study(
        direction="minimize" if settings.is_minimized else "maximize", sampler=sampler
    )
    seed_count = len(run_grid(space.expand_grid(dict.fromkeys(space.swept_keys))))
    for first_index in range(0, trial_count, settings.batch):
        trials = [study.ask() for _ in range(min(settings.batch, trial_count - first_index))]
        samples = [{key: _sample_value(trial, key, space) for key in space.swept_keys} for trial in trials]
        batch_rows = run_grid([options for sample in samples for options in space.expand_grid(sample)])
        for index, trial in enumerate(trials):
            score = score_rows(settings.metric, batch_rows[index * seed_count : (index + 1) * seed_count])
            study.tell(trial, score, state=optuna.trial.TrialState.FAIL if score is None else None)


def _sample_value(trial: optuna.Trial, key: str, space: SearchSpace) -> str:
    """Return the trial's value of the option `key` as text. A float is rounded to 5 significant digits."""
    if not isinstance(axis := space.axes[key], TuningRange):
        return str(trial.suggest_categorical(key, axis))
    if axis.is_integer:
        return str(trial.suggest_int(key, int(axis.low), int(axis.high), log=axis.is_logarithmic))
    rounded = float(f"{trial.suggest_float(key, axis.low, axis.high, log=axis.is_logarithmic):.5g}")
    return str(min(max(rounded, axis.low), axis.high))
