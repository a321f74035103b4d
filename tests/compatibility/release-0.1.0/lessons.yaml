version: 1
lessons:
  decision: [Choose the highest worth.]
rounds:
- seeds:
  - 1
  - 2
  net_before_yuan: -1199.57
  net_after_yuan: -1199.57
  trials:
  - agent: decision
    lesson: Prefer the load with the highest worth.
    evidence: regret
    gain_yuan: 0.0
    at_least_yuan: 0.0
    kept: false
