# The config groups of `fleet site ask`.
defaults:
  - model: none
  - _self_
