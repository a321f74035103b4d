# Each driver has the whole market to itself.
kind: private
