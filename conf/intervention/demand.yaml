# The chosen cities have 50% more listings. A negative rate removes listings.
kind: demand
rate: 0.5
