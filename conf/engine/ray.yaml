# Runs the market and the drivers as Ray actors.
kind: ray
