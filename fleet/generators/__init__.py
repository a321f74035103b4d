"""Seeded generators of markets and fleets, so that a run needs no input files.

A seed must generate the same data in every release, so the order of random draws must not change.
"""
