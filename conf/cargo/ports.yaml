# Guangdong at an export peak: 50% more listings, a third of them from three ports.
region: guangdong
per_day: 24000
hot_spots:
  - {name: 广东省深圳市盐田区, lat: 22.58, lng: 114.26, share: 0.15, radius_km: 3}
  - {name: 广东省广州市南沙区, lat: 22.68, lng: 113.65, share: 0.12, radius_km: 5}
  - {name: 广东省湛江市霞山区, lat: 21.18, lng: 110.40, share: 0.06, radius_km: 4}
