# The config groups of `fleet learn`.
defaults:
  - model: none
  - _self_
