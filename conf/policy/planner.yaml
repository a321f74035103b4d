# Plans over time, location and preferences. It needs no model.
name: planner
