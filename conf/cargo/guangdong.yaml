# Guangdong, with the real market's volume: 500,000 listings in 31 days.
region: guangdong
per_day: null
hot_spots: []
