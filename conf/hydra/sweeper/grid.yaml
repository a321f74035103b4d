# Runs every combination of the listed values. An `interval`, or a number of trials, selects Optuna instead.
params: null
n_trials: null
n_jobs: 4
direction: null  # that in which sweep.metric usually improves
sampler:
  seed: 0
