"""Road files, and the travel tables that are built from them. See docs/roads.md."""
