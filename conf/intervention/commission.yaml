# The platform withholds 15% of every fare that starts in the chosen cities.
kind: commission
rate: 0.15
