# The platform adds 30% to every fare that starts in the chosen cities.
kind: subsidy
rate: 0.3
