# The config groups of `fleet fork`. None has a default, because the parent's options continue.
defaults:
  - _self_
  - optional cargo: null
  - optional drivers: null
  - optional world: null
  - optional policy: null
  - optional model: null
  - optional engine: null
  - optional intervention: null
  - optional platform: null
  - optional shippers: null
  - optional experiment: null
