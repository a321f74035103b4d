# The config groups of `fleet run`. Each option's default is listed by `fleet run --help`.
defaults:
  - _self_
  - cargo: guangdong
  - drivers: generated
  - world: shared
  - policy: planner
  - model: none
  - engine: ray
  - platform: board
  - shippers: fixed
  - intervention: none
  - optional experiment: null
