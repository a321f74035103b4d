"""Converts a user's table into a validated panel."""
