"""Checks a report against the nine report rules. Start at rules.py.

This package imports nothing else from the project, and has its own patterns. It receives only a report's
Markdown and the findings as plain JSON, so a fault in the report writer cannot be repeated here.
"""
