# @package _global_
# Fleet's settings of Hydra itself. Every command has them, and any config file or argument overrides them.
defaults:
  - override /hydra/launcher: shared
  - override /hydra/sweeper: grid
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

hydra:
  run:
    dir: outputs/${hydra.job.name}-${now:%Y%m%d-%H%M%S-%f}
  sweep:
    dir: ""  # outputs/sweep-HASH, by the arguments and fleet's code
    subdir: ""  # jobs/HASH, by the job's options and input files
