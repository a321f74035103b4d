"""Interoperation with the Tianchi contest: scoring its logs, exporting runs, and packing policies as agents.

`fleet.policies.contest` does the reverse of packing: it runs a contestant's agent in this simulator.
"""
