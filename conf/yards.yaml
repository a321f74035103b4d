# The config groups of `fleet site yards`.
defaults:
  - cargo: guangdong
  - _self_
