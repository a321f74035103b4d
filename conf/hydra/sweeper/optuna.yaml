# Searches the listed values and intervals with Optuna's TPE sampler.
defaults:
  - grid
  - _self_

n_trials: 20
