# The config groups of `fleet eval`.
defaults:
  - model: none
  - _self_
