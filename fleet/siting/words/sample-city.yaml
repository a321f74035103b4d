# The sample city. Every name is invented.
centre: [23.15, 113.3]

# The stations, by the land use of the quarter around each.
quarters:
  business: [Amber Gate, Copper Wharf, Lantern Hill, 青橙湾, 银杏坊, Falcon Square]
  homes: [Willow Bend, Heron Fields, Maple Row, Juniper Court, 芦花里, 白鹭洲头, 枇杷巷, Otter Creek, Quince Lane, 荔影村]
  leisure: [Peacock Quay, Firefly Walk, 灯笼渡, 锦鲤塘, Marigold Pier]
  industry: [Anvil Flats, Kiln End, 铁砧岗, Gantry Reach]

# share: the relative frequency for each land use, in the order above.
# spread_m: the standard deviation of a place's offset from the centre of its cluster.
# chains: each chain's share of the trade's places.
trades:
  office: {share: [30, 1, 2, 4], spread_m: 110}
  cafe: {share: [12, 1, 9, 0.3], spread_m: 40, chains: {Blue Kettle: 0.4, Morning Crow: 0.25, 慢豆咖啡: 0.12, Tin Cup: 0.03}}
  bank: {share: [9, 1, 1, 0.5], spread_m: 40, chains: {Harbour Trust: 0.6, 榕树银行: 0.4}}
  restaurant: {share: [10, 7, 22, 3], spread_m: 70, chains: {Noodle Barn: 0.1, 三碗饭: 0.08}}
  convenience store: {share: [6, 10, 5, 5], spread_m: 130, chains: {Night Owl: 0.5, 好邻: 0.35}}
  pharmacy: {share: [1, 8, 1, 0.5], spread_m: 45, chains: {Green Mortar: 0.45, 安和堂: 0.3}}
  clinic: {share: [1, 7, 0.3, 1], spread_m: 50}
  supermarket: {share: [1, 7, 1, 1], spread_m: 70, chains: {Full Basket: 0.7}}
  school: {share: [0.3, 7, 0.3, 0.3], spread_m: 200}
  laundromat: {share: [0.5, 6, 0.5, 1], spread_m: 130}
  bakery: {share: [2, 5, 3, 0.2], spread_m: 60, chains: {Warm Crust: 0.4}}
  gym: {share: [4, 2, 2, 0.2], spread_m: 80, chains: {Iron Hour: 0.5}}
  hotel: {share: [5, 0.3, 8, 0.5], spread_m: 90}
  bar: {share: [2, 0.5, 16, 0.3], spread_m: 50}
  clothes shop: {share: [1, 1, 14, 0.1], spread_m: 45}
  cinema: {share: [0.05, 0.02, 0.3, 0], spread_m: 40}
  parking: {share: [5, 5, 3, 8], spread_m: 200}
  warehouse: {share: [0.2, 0.3, 0.1, 35], spread_m: 180}
  repair shop: {share: [0.1, 1, 0.1, 14], spread_m: 110}
  fuel: {share: [0.3, 0.7, 0.2, 5], spread_m: 160, chains: {Long Road: 0.8}}
