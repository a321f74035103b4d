# Runs the market and every driver in one process, without Ray.
kind: inline
