"""Analyses randomised experiments: simulated designs beside their true effect, and users' switchbacks."""
