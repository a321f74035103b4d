# The config groups of `fleet generate`.
defaults:
  - cargo: guangdong
  - _self_
