# @package _global_
# Long-haul truckloads in the United States, in dollars and miles, under its hours-of-service law.
cargo:
  region: us
  per_day: null
  hot_spots: []
world:
  regulation: us
