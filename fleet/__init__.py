"""A repeatable simulator of truck fleets. The library imports neither Ray nor Hydra."""
