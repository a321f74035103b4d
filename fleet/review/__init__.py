"""Estimates the causal effect of a change from panel data, and grades the evidence. Start at workflow.py."""
