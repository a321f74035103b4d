# The platform matches waiting drivers to listings in batches, and offers each driver one.
kind: dispatch
