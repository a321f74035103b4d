# The model calls tools to search, check and take loads, with no planner.
name: agent
