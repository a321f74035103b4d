# Drivers with seeded preferences, unless drivers.path names a file.
count: 10
