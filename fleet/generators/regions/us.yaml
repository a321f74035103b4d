# Long-haul truckloads in the contiguous United States, in dollars. Lanes and refrigerated fares are fitted to
# data prepared by Aswin Chandrasekaran for FreightBidBench (CC BY 4.0), and places are from GeoNames (CC BY 4.0).
# The values in this first part are assumptions.
version: 1
currency: USD
distance_unit: mi
per_day: 3000
by_hour: [1, 1, 1, 1, 2, 5, 20, 60, 100, 110, 100, 85, 75, 80, 80, 65, 45, 22, 10, 6, 4, 3, 2, 1]
by_weekday: [1.35, 1.35, 1.3, 1.25, 1.15, 0.35, 0.25]
haul_minutes: {0: 20, 5000: 4020} # 55 miles an hour by road
haul_factor: {0: 0.94, 0.5: 1, 1: 1.1}
listed_minutes: {0: 10, 0.25: 60, 0.5: 180, 0.75: 480, 1: 1440}
windows:
  minutes: {120: 25, 240: 30, 480: 35, 1440: 10}
  morning_by_hour: [0.8, 0.8, 0.8, 0.8, 0.8, 0.7, 0.3, 0.3, 0.35, 0.4, 0.45, 0.5,
                    0.6, 0.7, 0.8, 0.85, 0.9, 0.9, 0.9, 0.9, 0.9, 0.9, 0.9, 0.9]
  morning_hours: {6: 2, 7: 3, 8: 4, 9: 2, 10: 2, 12: 1}
  lead_hours: {1: 15, 2: 25, 3: 25, 4: 20, 6: 15}
trucks: {"": 1}
loads:
  detour: {0: 1.1, 0.5: 1.17, 1: 1.28}
  weight_kg: {0: 2000, 0.15: 9000, 0.4: 16000, 0.8: 19500, 1: 21500}
  transit_factor: 2.2
  slack_minutes: {0: 240, 0.5: 600, 1: 1440}
categories:
  - {name: paper, listings: 9, haul_km: 90, equipment: van, fare_factor: 0.75}
  - {name: beverages, listings: 9, haul_km: 85, equipment: van, fare_factor: 0.75}
  - {name: plastics, listings: 8, haul_km: 100, equipment: van, fare_factor: 0.75}
  - {name: auto parts, listings: 8, haul_km: 100, equipment: van, fare_factor: 0.75}
  - {name: furniture, listings: 5, haul_km: 115, equipment: van, fare_factor: 0.75}
  - {name: electronics, listings: 4, haul_km: 130, equipment: van, fare_factor: 0.8}
  - {name: chemicals, listings: 5, haul_km: 105, equipment: van, fare_factor: 0.8}
  - {name: groceries, listings: 10, haul_km: 95, equipment: van, fare_factor: 0.75}
  - {name: produce, listings: 9, haul_km: 140, equipment: reefer}
  - {name: meat, listings: 6, haul_km: 115, equipment: reefer}
  - {name: dairy, listings: 6, haul_km: 95, equipment: reefer}
  - {name: steel, listings: 8, haul_km: 90, equipment: flatbed, fare_factor: 0.9}
  - {name: lumber, listings: 8, haul_km: 85, equipment: flatbed, fare_factor: 0.9}
  - {name: machinery, listings: 5, haul_km: 110, equipment: flatbed, fare_factor: 0.95}
# The rest of this file is written by scripts/build_us_region.py.
min_haul_km: 300
decay: 1.78
fare_yuan: {0: 542, 5000: 11179}
fare_factor: {0.02: 0.54, 0.1: 0.72, 0.25: 0.92, 0.5: 1.02, 0.75: 1.1, 0.9: 1.21, 0.98: 1.6}
places:
- {name: 'Huntsville, AL', lat: 34.73, lng: -86.59, spread_km: 15.0, pickups: 100.0, drops: 77.0}
- {name: 'Birmingham, AL', lat: 33.52, lng: -86.8, spread_km: 15.0, pickups: 95.0, drops: 74.0}
- {name: 'Montgomery, AL', lat: 32.37, lng: -86.3, spread_km: 15.0, pickups: 95.0, drops: 74.0}
- {name: 'Little Rock, AR', lat: 34.75, lng: -92.29, spread_km: 15.0, pickups: 148.0, drops: 101.0}
- {name: 'Fort Smith, AR', lat: 35.39, lng: -94.4, spread_km: 15.0, pickups: 98.0, drops: 67.0}
- {name: 'Jonesboro, AR', lat: 35.84, lng: -90.7, spread_km: 15.0, pickups: 89.0, drops: 61.0}
- {name: 'Phoenix, AZ', lat: 33.45, lng: -112.07, spread_km: 15.0, pickups: 114.0, drops: 136.0}
- {name: 'Tucson, AZ', lat: 32.22, lng: -110.93, spread_km: 15.0, pickups: 66.0, drops: 78.0}
- {name: 'Los Angeles, CA', lat: 34.05, lng: -118.24, spread_km: 15.0, pickups: 197.0, drops: 201.0}
- {name: 'San Diego, CA', lat: 32.72, lng: -117.16, spread_km: 15.0, pickups: 120.0, drops: 122.0}
- {name: 'San Jose, CA', lat: 37.34, lng: -121.89, spread_km: 15.0, pickups: 101.0, drops: 103.0}
- {name: 'Fresno, CA', lat: 36.75, lng: -119.77, spread_km: 15.0, pickups: 74.0, drops: 76.0}
- {name: 'Sacramento, CA', lat: 38.58, lng: -121.49, spread_km: 15.0, pickups: 73.0, drops: 75.0}
- {name: 'Bakersfield, CA', lat: 35.37, lng: -119.02, spread_km: 15.0, pickups: 62.0, drops: 63.0}
- {name: 'Chico, CA', lat: 39.73, lng: -121.84, spread_km: 15.0, pickups: 35.0, drops: 36.0}
- {name: 'Santa Maria, CA', lat: 34.95, lng: -120.44, spread_km: 15.0, pickups: 33.0, drops: 33.0}
- {name: 'Denver, CO', lat: 39.74, lng: -104.98, spread_km: 15.0, pickups: 124.0, drops: 149.0}
- {name: 'Pueblo, CO', lat: 38.25, lng: -104.61, spread_km: 15.0, pickups: 48.0, drops: 58.0}
- {name: 'Grand Junction, CO', lat: 39.06, lng: -108.55, spread_km: 15.0, pickups: 36.0, drops: 43.0}
- {name: 'Bridgeport, CT', lat: 41.18, lng: -73.19, spread_km: 15.0, pickups: 41.0, drops: 57.0}
- {name: 'Washington, DC', lat: 38.9, lng: -77.04, spread_km: 15.0, pickups: 1.0, drops: 3.0}
- {name: 'Wilmington, DE', lat: 39.75, lng: -75.55, spread_km: 15.0, pickups: 22.0, drops: 19.0}
- {name: 'Jacksonville, FL', lat: 30.33, lng: -81.66, spread_km: 15.0, pickups: 108.0, drops: 187.0}
- {name: 'Miami, FL', lat: 25.77, lng: -80.19, spread_km: 15.0, pickups: 75.0, drops: 130.0}
- {name: 'Tampa, FL', lat: 27.95, lng: -82.46, spread_km: 15.0, pickups: 69.0, drops: 120.0}
- {name: 'Orlando, FL', lat: 28.54, lng: -81.38, spread_km: 15.0, pickups: 62.0, drops: 107.0}
- {name: 'Tallahassee, FL', lat: 30.44, lng: -84.28, spread_km: 15.0, pickups: 48.0, drops: 83.0}
- {name: 'Atlanta, GA', lat: 33.75, lng: -84.39, spread_km: 15.0, pickups: 169.0, drops: 182.0}
- {name: 'Columbus, GA', lat: 32.46, lng: -84.99, spread_km: 15.0, pickups: 107.0, drops: 116.0}
- {name: 'Savannah, GA', lat: 32.08, lng: -81.1, spread_km: 15.0, pickups: 91.0, drops: 98.0}
- {name: 'Macon, GA', lat: 32.84, lng: -83.63, spread_km: 15.0, pickups: 71.0, drops: 77.0}
- {name: 'Albany, GA', lat: 31.58, lng: -84.16, spread_km: 15.0, pickups: 65.0, drops: 70.0}
- {name: 'Valdosta, GA', lat: 30.83, lng: -83.28, spread_km: 15.0, pickups: 56.0, drops: 60.0}
- {name: 'Augusta, GA', lat: 33.47, lng: -81.97, spread_km: 15.0, pickups: 49.0, drops: 53.0}
- {name: 'Des Moines, IA', lat: 41.6, lng: -93.61, spread_km: 15.0, pickups: 180.0, drops: 127.0}
- {name: 'Cedar Rapids, IA', lat: 42.01, lng: -91.64, spread_km: 15.0, pickups: 141.0, drops: 99.0}
- {name: 'Sioux City, IA', lat: 42.5, lng: -96.4, spread_km: 15.0, pickups: 112.0, drops: 79.0}
- {name: 'Council Bluffs, IA', lat: 41.26, lng: -95.86, spread_km: 15.0, pickups: 97.0, drops: 69.0}
- {name: 'Mason City, IA', lat: 43.15, lng: -93.2, spread_km: 15.0, pickups: 64.0, drops: 45.0}
- {name: 'Clinton, IA', lat: 41.84, lng: -90.19, spread_km: 15.0, pickups: 63.0, drops: 44.0}
- {name: 'Boise, ID', lat: 43.61, lng: -116.2, spread_km: 15.0, pickups: 116.0, drops: 107.0}
- {name: 'Idaho Falls, ID', lat: 43.47, lng: -112.03, spread_km: 15.0, pickups: 58.0, drops: 54.0}
- {name: 'Chicago, IL', lat: 41.85, lng: -87.65, spread_km: 15.0, pickups: 348.0, drops: 321.0}
- {name: 'Rockford, IL', lat: 42.27, lng: -89.09, spread_km: 15.0, pickups: 82.0, drops: 76.0}
- {name: 'Peoria, IL', lat: 40.69, lng: -89.59, spread_km: 15.0, pickups: 72.0, drops: 67.0}
- {name: 'Champaign, IL', lat: 40.12, lng: -88.24, spread_km: 15.0, pickups: 63.0, drops: 58.0}
- {name: 'Moline, IL', lat: 41.51, lng: -90.52, spread_km: 15.0, pickups: 44.0, drops: 41.0}
- {name: 'Belleville, IL', lat: 38.52, lng: -89.98, spread_km: 15.0, pickups: 44.0, drops: 40.0}
- {name: 'Quincy, IL', lat: 39.94, lng: -91.41, spread_km: 15.0, pickups: 43.0, drops: 40.0}
- {name: 'Indianapolis, IN', lat: 39.77, lng: -86.16, spread_km: 15.0, pickups: 157.0, drops: 134.0}
- {name: 'Fort Wayne, IN', lat: 41.13, lng: -85.13, spread_km: 15.0, pickups: 85.0, drops: 73.0}
- {name: 'Evansville, IN', lat: 37.97, lng: -87.56, spread_km: 15.0, pickups: 58.0, drops: 49.0}
- {name: 'South Bend, IN', lat: 41.68, lng: -86.25, spread_km: 15.0, pickups: 53.0, drops: 45.0}
- {name: 'Wichita, KS', lat: 37.69, lng: -97.34, spread_km: 15.0, pickups: 145.0, drops: 130.0}
- {name: 'Overland Park, KS', lat: 38.98, lng: -94.67, spread_km: 15.0, pickups: 99.0, drops: 89.0}
- {name: 'Manhattan, KS', lat: 39.18, lng: -96.57, spread_km: 15.0, pickups: 54.0, drops: 49.0}
- {name: 'Dodge City, KS', lat: 37.75, lng: -100.02, spread_km: 15.0, pickups: 38.0, drops: 35.0}
- {name: 'Louisville, KY', lat: 38.25, lng: -85.76, spread_km: 15.0, pickups: 122.0, drops: 92.0}
- {name: 'Lexington, KY', lat: 37.99, lng: -84.48, spread_km: 15.0, pickups: 87.0, drops: 66.0}
- {name: 'Meads, KY', lat: 38.41, lng: -82.71, spread_km: 15.0, pickups: 83.0, drops: 63.0}
- {name: 'New Orleans, LA', lat: 29.95, lng: -90.08, spread_km: 15.0, pickups: 120.0, drops: 112.0}
- {name: 'Baton Rouge, LA', lat: 30.44, lng: -91.19, spread_km: 15.0, pickups: 95.0, drops: 89.0}
- {name: 'Shreveport, LA', lat: 32.53, lng: -93.75, spread_km: 15.0, pickups: 86.0, drops: 81.0}
- {name: 'Boston, MA', lat: 42.36, lng: -71.06, spread_km: 15.0, pickups: 103.0, drops: 127.0}
- {name: 'Baltimore, MD', lat: 39.29, lng: -76.61, spread_km: 15.0, pickups: 95.0, drops: 111.0}
- {name: 'Portland, ME', lat: 43.66, lng: -70.26, spread_km: 15.0, pickups: 72.0, drops: 29.0}
- {name: 'Detroit, MI', lat: 42.33, lng: -83.05, spread_km: 15.0, pickups: 164.0, drops: 156.0}
- {name: 'Grand Rapids, MI', lat: 42.96, lng: -85.67, spread_km: 15.0, pickups: 90.0, drops: 86.0}
- {name: 'Saginaw, MI', lat: 43.42, lng: -83.95, spread_km: 15.0, pickups: 45.0, drops: 43.0}
- {name: 'Jackson, MI', lat: 42.25, lng: -84.4, spread_km: 15.0, pickups: 37.0, drops: 35.0}
- {name: 'Minneapolis, MN', lat: 44.98, lng: -93.26, spread_km: 15.0, pickups: 186.0, drops: 234.0}
- {name: 'Rochester, MN', lat: 44.02, lng: -92.47, spread_km: 15.0, pickups: 97.0, drops: 122.0}
- {name: 'Duluth, MN', lat: 46.78, lng: -92.11, spread_km: 15.0, pickups: 85.0, drops: 107.0}
- {name: 'Moorhead, MN', lat: 46.87, lng: -96.77, spread_km: 15.0, pickups: 60.0, drops: 75.0}
- {name: 'Willmar, MN', lat: 45.12, lng: -95.04, spread_km: 15.0, pickups: 41.0, drops: 51.0}
- {name: 'Kansas City, MO', lat: 39.1, lng: -94.58, spread_km: 15.0, pickups: 125.0, drops: 123.0}
- {name: 'St. Louis, MO', lat: 38.63, lng: -90.2, spread_km: 15.0, pickups: 96.0, drops: 95.0}
- {name: 'Springfield, MO', lat: 37.22, lng: -93.3, spread_km: 15.0, pickups: 75.0, drops: 74.0}
- {name: 'Columbia, MO', lat: 38.95, lng: -92.33, spread_km: 15.0, pickups: 65.0, drops: 64.0}
- {name: 'Jackson, MS', lat: 32.3, lng: -90.18, spread_km: 15.0, pickups: 90.0, drops: 78.0}
- {name: 'Gulfport, MS', lat: 30.37, lng: -89.09, spread_km: 15.0, pickups: 61.0, drops: 53.0}
- {name: 'Billings, MT', lat: 45.78, lng: -108.5, spread_km: 15.0, pickups: 102.0, drops: 129.0}
- {name: 'Charlotte, NC', lat: 35.23, lng: -80.84, spread_km: 15.0, pickups: 135.0, drops: 187.0}
- {name: 'Raleigh, NC', lat: 35.77, lng: -78.64, spread_km: 15.0, pickups: 98.0, drops: 136.0}
- {name: 'Winston-Salem, NC', lat: 36.1, lng: -80.24, spread_km: 15.0, pickups: 69.0, drops: 96.0}
- {name: 'Wilmington, NC', lat: 34.24, lng: -77.95, spread_km: 15.0, pickups: 48.0, drops: 67.0}
- {name: 'Asheville, NC', lat: 35.6, lng: -82.55, spread_km: 15.0, pickups: 44.0, drops: 60.0}
- {name: 'Fargo, ND', lat: 46.88, lng: -96.79, spread_km: 15.0, pickups: 100.0, drops: 122.0}
- {name: 'Bismarck, ND', lat: 46.81, lng: -100.78, spread_km: 15.0, pickups: 80.0, drops: 97.0}
- {name: 'Omaha, NE', lat: 41.26, lng: -95.94, spread_km: 15.0, pickups: 147.0, drops: 203.0}
- {name: 'Grand Island, NE', lat: 40.93, lng: -98.34, spread_km: 15.0, pickups: 48.0, drops: 66.0}
- {name: 'Norfolk, NE', lat: 42.03, lng: -97.42, spread_km: 15.0, pickups: 33.0, drops: 45.0}
- {name: 'Manchester, NH', lat: 43.0, lng: -71.45, spread_km: 15.0, pickups: 27.0, drops: 22.0}
- {name: 'Newark, NJ', lat: 40.74, lng: -74.17, spread_km: 15.0, pickups: 113.0, drops: 120.0}
- {name: 'Camden, NJ', lat: 39.93, lng: -75.12, spread_km: 15.0, pickups: 59.0, drops: 63.0}
- {name: 'Albuquerque, NM', lat: 35.08, lng: -106.65, spread_km: 15.0, pickups: 69.0, drops: 129.0}
- {name: 'Las Vegas, NV', lat: 36.17, lng: -115.14, spread_km: 15.0, pickups: 66.0, drops: 115.0}
- {name: 'Reno, NV', lat: 39.53, lng: -119.81, spread_km: 15.0, pickups: 42.0, drops: 74.0}
- {name: 'New York City, NY', lat: 40.71, lng: -74.01, spread_km: 15.0, pickups: 187.0, drops: 198.0}
- {name: 'Buffalo, NY', lat: 42.89, lng: -78.88, spread_km: 15.0, pickups: 32.0, drops: 34.0}
- {name: 'Syracuse, NY', lat: 43.05, lng: -76.15, spread_km: 15.0, pickups: 24.0, drops: 25.0}
- {name: 'Columbus, OH', lat: 39.96, lng: -83.0, spread_km: 15.0, pickups: 200.0, drops: 157.0}
- {name: 'Cleveland, OH', lat: 41.5, lng: -81.7, spread_km: 15.0, pickups: 126.0, drops: 99.0}
- {name: 'Cincinnati, OH', lat: 39.13, lng: -84.51, spread_km: 15.0, pickups: 117.0, drops: 92.0}
- {name: 'Toledo, OH', lat: 41.66, lng: -83.56, spread_km: 15.0, pickups: 108.0, drops: 85.0}
- {name: 'Lima, OH', lat: 40.74, lng: -84.11, spread_km: 15.0, pickups: 41.0, drops: 32.0}
- {name: 'Portsmouth, OH', lat: 38.73, lng: -83.0, spread_km: 15.0, pickups: 30.0, drops: 23.0}
- {name: 'Oklahoma City, OK', lat: 35.47, lng: -97.52, spread_km: 15.0, pickups: 189.0, drops: 154.0}
- {name: 'Tulsa, OK', lat: 36.15, lng: -95.99, spread_km: 15.0, pickups: 148.0, drops: 120.0}
- {name: 'Lawton, OK', lat: 34.61, lng: -98.39, spread_km: 15.0, pickups: 71.0, drops: 58.0}
- {name: 'Ardmore, OK', lat: 34.17, lng: -97.14, spread_km: 15.0, pickups: 36.0, drops: 30.0}
- {name: 'Portland, OR', lat: 45.52, lng: -122.68, spread_km: 15.0, pickups: 102.0, drops: 82.0}
- {name: 'Eugene, OR', lat: 44.05, lng: -123.09, spread_km: 15.0, pickups: 53.0, drops: 42.0}
- {name: 'Philadelphia, PA', lat: 39.95, lng: -75.16, spread_km: 15.0, pickups: 180.0, drops: 266.0}
- {name: 'Pittsburgh, PA', lat: 40.44, lng: -80.0, spread_km: 15.0, pickups: 79.0, drops: 117.0}
- {name: 'Erie, PA', lat: 42.13, lng: -80.09, spread_km: 15.0, pickups: 45.0, drops: 67.0}
- {name: 'Scranton, PA', lat: 41.41, lng: -75.66, spread_km: 15.0, pickups: 40.0, drops: 59.0}
- {name: 'Harrisburg, PA', lat: 40.27, lng: -76.88, spread_km: 15.0, pickups: 32.0, drops: 48.0}
- {name: 'Providence, RI', lat: 41.82, lng: -71.41, spread_km: 15.0, pickups: 10.0, drops: 15.0}
- {name: 'Columbia, SC', lat: 34.0, lng: -81.03, spread_km: 15.0, pickups: 105.0, drops: 98.0}
- {name: 'Charleston, SC', lat: 32.78, lng: -79.93, spread_km: 15.0, pickups: 101.0, drops: 94.0}
- {name: 'Sioux Falls, SD', lat: 43.54, lng: -96.73, spread_km: 15.0, pickups: 149.0, drops: 106.0}
- {name: 'Rapid City, SD', lat: 44.08, lng: -103.23, spread_km: 15.0, pickups: 98.0, drops: 69.0}
- {name: 'Nashville, TN', lat: 36.17, lng: -86.78, spread_km: 15.0, pickups: 143.0, drops: 132.0}
- {name: 'New South Memphis, TN', lat: 35.09, lng: -90.06, spread_km: 15.0, pickups: 138.0, drops: 127.0}
- {name: 'Knoxville, TN', lat: 35.96, lng: -83.92, spread_km: 15.0, pickups: 75.0, drops: 69.0}
- {name: 'Chattanooga, TN', lat: 35.05, lng: -85.31, spread_km: 15.0, pickups: 73.0, drops: 67.0}
- {name: 'Jackson, TN', lat: 35.61, lng: -88.81, spread_km: 15.0, pickups: 45.0, drops: 41.0}
- {name: 'Houston, TX', lat: 29.76, lng: -95.36, spread_km: 15.0, pickups: 210.0, drops: 179.0}
- {name: 'San Antonio, TX', lat: 29.42, lng: -98.49, spread_km: 15.0, pickups: 171.0, drops: 145.0}
- {name: 'Dallas, TX', lat: 32.78, lng: -96.81, spread_km: 15.0, pickups: 159.0, drops: 135.0}
- {name: 'Austin, TX', lat: 30.27, lng: -97.74, spread_km: 15.0, pickups: 136.0, drops: 116.0}
- {name: 'El Paso, TX', lat: 31.76, lng: -106.49, spread_km: 15.0, pickups: 114.0, drops: 97.0}
- {name: 'Corpus Christi, TX', lat: 27.8, lng: -97.4, spread_km: 15.0, pickups: 78.0, drops: 66.0}
- {name: 'Laredo, TX', lat: 27.51, lng: -99.51, spread_km: 15.0, pickups: 70.0, drops: 60.0}
- {name: 'Lubbock, TX', lat: 33.58, lng: -101.86, spread_km: 15.0, pickups: 69.0, drops: 59.0}
- {name: 'Amarillo, TX', lat: 35.22, lng: -101.83, spread_km: 15.0, pickups: 62.0, drops: 52.0}
- {name: 'Brownsville, TX', lat: 25.9, lng: -97.5, spread_km: 15.0, pickups: 60.0, drops: 51.0}
- {name: 'Midland, TX', lat: 32.0, lng: -102.08, spread_km: 15.0, pickups: 50.0, drops: 43.0}
- {name: 'Waco, TX', lat: 31.55, lng: -97.15, spread_km: 15.0, pickups: 50.0, drops: 43.0}
- {name: 'Abilene, TX', lat: 32.45, lng: -99.73, spread_km: 15.0, pickups: 49.0, drops: 42.0}
- {name: 'Beaumont, TX', lat: 30.09, lng: -94.1, spread_km: 15.0, pickups: 47.0, drops: 40.0}
- {name: 'Salt Lake City, UT', lat: 40.76, lng: -111.89, spread_km: 15.0, pickups: 105.0, drops: 146.0}
- {name: 'Saint George, UT', lat: 37.1, lng: -113.58, spread_km: 15.0, pickups: 61.0, drops: 85.0}
- {name: 'Virginia Beach, VA', lat: 36.85, lng: -75.98, spread_km: 15.0, pickups: 123.0, drops: 99.0}
- {name: 'Richmond, VA', lat: 37.55, lng: -77.46, spread_km: 15.0, pickups: 87.0, drops: 70.0}
- {name: 'Arlington, VA', lat: 38.88, lng: -77.1, spread_km: 15.0, pickups: 83.0, drops: 67.0}
- {name: 'Burlington, VT', lat: 44.48, lng: -73.21, spread_km: 15.0, pickups: 18.0, drops: 17.0}
- {name: 'Seattle, WA', lat: 47.61, lng: -122.33, spread_km: 15.0, pickups: 91.0, drops: 111.0}
- {name: 'Tri-Cities, WA', lat: 46.25, lng: -119.2, spread_km: 15.0, pickups: 51.0, drops: 62.0}
- {name: 'Milwaukee, WI', lat: 43.04, lng: -87.91, spread_km: 15.0, pickups: 136.0, drops: 145.0}
- {name: 'Madison, WI', lat: 43.07, lng: -89.4, spread_km: 15.0, pickups: 96.0, drops: 102.0}
- {name: 'Green Bay, WI', lat: 44.52, lng: -88.02, spread_km: 15.0, pickups: 59.0, drops: 63.0}
- {name: 'Eau Claire, WI', lat: 44.81, lng: -91.5, spread_km: 15.0, pickups: 47.0, drops: 50.0}
- {name: 'Huntington, WV', lat: 38.42, lng: -82.45, spread_km: 15.0, pickups: 55.0, drops: 61.0}
- {name: 'Cheyenne, WY', lat: 41.14, lng: -104.82, spread_km: 15.0, pickups: 85.0, drops: 51.0}
