# The config groups of `fleet bench`.
defaults:
  - _self_
  - model: none
