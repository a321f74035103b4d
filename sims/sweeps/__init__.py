"""Sweeps: grids of runs, tuning with Optuna, and the comparison of finished runs."""
