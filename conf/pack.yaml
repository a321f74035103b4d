# The config groups of `fleet pack`.
defaults:
  - _self_
  - cargo: guangdong
  - policy: planner
