# The defaults of `fleet trial design=`. The market is small, because a trial has dozens of runs.
defaults:
  - cargo: guangdong
  - drivers: generated
  - world: shared
  - policy: greedy
  - model: none
  - engine: ray
  - platform: board
  - shippers: fixed
  - intervention: subsidy
  - _self_

days: 8
cargo:
  per_day: 400
drivers:
  count: 40
intervention:
  from_day: [3]
