# @package _global_
# Measures each driver's net as more drivers share one market.
hydra:
  sweeper:
    params:
      drivers.count: 10,100,300,1000,3000
      seed: range(3)
      world: shared
