# The Yangtze delta and the river up to Wuhan: several centres, longer hauls and fewer listings on Sundays.
region: yangtze
per_day: null
hot_spots: []
