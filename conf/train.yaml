# The defaults of `fleet train`. In a private world no claim is lost, so the model makes every choice of a
# load, and the drivers are independent samples.
defaults:
  - cargo: guangdong
  - drivers: generated
  - world: private
  - policy: planner
  - model: none
  - engine: ray
  - platform: board
  - shippers: fixed
  - intervention: none
  - _self_

days: 5
drivers:
  count: 40
