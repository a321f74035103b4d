# Drivers search the listings and claim them.
kind: board
