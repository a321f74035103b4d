"""How drivers decide. Each module with a `Policy` class is a policy of that name."""
