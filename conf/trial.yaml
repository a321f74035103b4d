# The defaults of `fleet trial`. The fleet is large enough for most cities to have orders every day, and
# small enough to run twice quickly.
defaults:
  - cargo: guangdong
  - drivers: generated
  - world: shared
  - policy: greedy
  - model: none
  - engine: inline
  - platform: board
  - shippers: fixed
  - intervention: subsidy
  - _self_

days: 28
drivers:
  count: 400
