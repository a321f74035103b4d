"""The `planner` policy, which needs no language model.

It values each option as fare - cost - fines - time + place + duty, and carries out the best one. The modules,
in reading order:

- `planner`, `search_planning`: the decision loop, which searches while that pays and then acts.
- `market_scales`: the market's scales of time, distance and money, of which all others are multiples.
- `strategy`: the trained factors that adapt the estimates below to the kind of market.
- `options`, `option_values`, `take_values`, `step_values`, `follow_on`: the options and their values.
- `penalty_costs`, `driving_law`, `competition`: what rules, the law and rivals add to the cost of a step.
- `offer_samples`, `recent_rate`, `forecast`, `forecast_builder`, `value_table`: the value of time.
- `market_memory`, `place_values`, `search_selection`: the value of a place, and where to search next.
- `cargo_memory`: the listings that the driver can still claim.
- `note_beliefs`: what the driver believes about the notes on listings.
- `outcomes`, `value_estimator`: keep all of these estimates current.
- `arrays`, `progress`, `checkpoint`: the driver's state.

Digests depend on the order of floating-point operations in these modules.
"""

from fleet.policies.planner.options import Option, SearchPlan
from fleet.policies.planner.planner import Planner
from fleet.policies.planner.settings import PlannerSettings

__all__ = ["Option", "Planner", "PlannerSettings", "SearchPlan"]
