# The config groups of `fleet review`.
defaults:
  - model: none
  - _self_
