# @package _global_
# Optuna tunes the planner. Confirm its best trial on seeds that it has not seen.
hydra:
  sweeper:
    n_trials: 40
    params:
      policy: planner
      policy.spread: tag(log,interval(0.05,1.0))
      policy.damping: interval(0.0,2.0)
      policy.curiosity: tag(log,interval(0.5,8.0))
      policy.place_weight: interval(0.0,2.0)
      seed: 11,12,13
      world: private
