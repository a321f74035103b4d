# @package _global_
# Measures what a model adds. Every policy runs on the same markets and fleets, and all share one server.
hydra:
  sweeper:
    params:
      policy: planner,greedy,rules,single,workflow,team
      seed: range(5)
      model: vllm
      world: private
