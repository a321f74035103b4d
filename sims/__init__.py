"""The user-facing layer: the command line, the Python API, sweeps and benchmarks."""
