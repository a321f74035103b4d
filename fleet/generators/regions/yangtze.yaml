# The Yangtze delta and the river up to Wuhan. Places are real and their points approximate.
# Every volume and fare is invented, to test policies on geography unlike Guangdong's.
version: 1
per_day: 14000
by_hour: [5, 3, 2, 2, 3, 8, 20, 52, 92, 104, 94, 72, 58, 76, 88, 84, 72, 54, 36, 26, 20, 14, 10, 7]
by_weekday: [1.12, 1.08, 1.05, 1.05, 1.1, 0.9, 0.7]
decay: 1.3
fare_yuan: {0: 130, 30: 235, 80: 385, 150: 570, 300: 940, 600: 1620, 2000: 4500}
fare_factor: {0: 0.45, 0.02: 0.58, 0.15: 0.76, 0.5: 0.97, 0.85: 1.24, 0.98: 1.6, 1: 2}
haul_minutes: {0: 220, 2000: 3900}
haul_factor: {0: 0.6, 0.05: 0.75, 0.25: 0.9, 0.75: 1.09, 0.95: 1.27, 1: 1.55}
listed_minutes: {0: 1, 0.1: 8, 0.3: 22, 0.5: 48, 0.7: 115, 0.85: 330, 0.95: 900, 1: 1440}
windows:
  absent: 0.08
  minutes: {60: 25, 120: 25, 180: 12, 240: 15, 360: 15, 1440: 8}
  morning_by_hour: [0.6, 0.6, 0.6, 0.6, 0.5, 0.4, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1,
                    0.15, 0.15, 0.2, 0.25, 0.35, 0.5, 0.6, 0.7, 0.7, 0.7, 0.7, 0.7]
  morning_hours: {6: 1, 7: 3, 8: 5, 9: 3, 10: 2}
  lead_hours: {0: 35, 1: 32, 2: 18, 3: 9, 4: 6}
trucks: {"4.2": 35, "3.8,4.2": 15, "4.2,5": 20, "4.2,5,6.8": 20, "6.8,9.6": 10}
categories:
  - {name: 机械设备, listings: 120, haul_km: 150}
  - {name: 配件零件, listings: 135, haul_km: 115}
  - {name: 服饰纺织皮革, listings: 105, haul_km: 130}
  - {name: 化工塑料, listings: 100, haul_km: 140}
  - {name: 金属钢材, listings: 85, haul_km: 125}
  - {name: 建材, listings: 70, haul_km: 115}
  - {name: 食品饮料, listings: 70, haul_km: 175}
  - {name: 数码家电, listings: 60, haul_km: 160}
  - {name: 家具家居, listings: 50, haul_km: 185}
  - {name: 快递快运搬家, listings: 45, haul_km: 165}
  - {name: 空包装, listings: 35, haul_km: 105}
  - {name: 纸类, listings: 30, haul_km: 115}
  - {name: 快消医药, listings: 25, haul_km: 170}
  - {name: 设施用具, listings: 18, haul_km: 150}
  - {name: 木材苗圃, listings: 16, haul_km: 200}
  - {name: 办公文教体育, listings: 14, haul_km: 180}
  - {name: 车辆, listings: 12, haul_km: 180}
  - {name: 蔬菜, listings: 12, haul_km: 230}
  - {name: 农用物资, listings: 10, haul_km: 210}
  - {name: 鲜活水产品, listings: 9, haul_km: 250}
  - {name: 水果, listings: 8, haul_km: 260}
  - {name: 废品废料, listings: 8, haul_km: 110}
  - {name: 粮食谷物谷壳, listings: 7, haul_km: 190}
  - {name: 煤炭矿产, listings: 2, haul_km: 150}
  - {name: 玉米, listings: 1, haul_km: 220}
  - {name: 经济作物, listings: 1, haul_km: 220}
  - {name: 活禽活畜活虫, listings: 1, haul_km: 240}
  - {name: 其他, listings: 1, haul_km: 150}
places:
  - {name: 上海市浦东新区, lat: 31.18, lng: 121.62, spread_km: 8, pickups: 52, drops: 70}
  - {name: 上海市嘉定区, lat: 31.36, lng: 121.24, spread_km: 5, pickups: 48, drops: 40}
  - {name: 上海市松江区, lat: 31.02, lng: 121.23, spread_km: 5, pickups: 42, drops: 36}
  - {name: 上海市青浦区, lat: 31.16, lng: 121.13, spread_km: 5, pickups: 40, drops: 32}
  - {name: 上海市闵行区, lat: 31.09, lng: 121.40, spread_km: 4, pickups: 24, drops: 38}
  - {name: 上海市宝山区, lat: 31.39, lng: 121.42, spread_km: 4, pickups: 34, drops: 26}
  - {name: 上海市奉贤区, lat: 30.93, lng: 121.48, spread_km: 5, pickups: 28, drops: 22}
  - {name: 上海市金山区, lat: 30.82, lng: 121.26, spread_km: 5, pickups: 18, drops: 14}
  - {name: 江苏省苏州市昆山市, lat: 31.37, lng: 120.98, spread_km: 6, pickups: 62, drops: 52}
  - {name: 江苏省苏州市吴江区, lat: 31.05, lng: 120.62, spread_km: 7, pickups: 38, drops: 28}
  - {name: 江苏省苏州市吴中区, lat: 31.24, lng: 120.60, spread_km: 5, pickups: 26, drops: 28}
  - {name: 江苏省苏州市相城区, lat: 31.42, lng: 120.63, spread_km: 4, pickups: 24, drops: 20}
  - {name: 江苏省苏州市常熟市, lat: 31.65, lng: 120.76, spread_km: 6, pickups: 34, drops: 26}
  - {name: 江苏省苏州市张家港市, lat: 31.87, lng: 120.56, spread_km: 6, pickups: 30, drops: 22}
  - {name: 江苏省苏州市太仓市, lat: 31.50, lng: 121.12, spread_km: 5, pickups: 24, drops: 20}
  - {name: 江苏省无锡市江阴市, lat: 31.86, lng: 120.30, spread_km: 6, pickups: 38, drops: 26}
  - {name: 江苏省无锡市惠山区, lat: 31.66, lng: 120.26, spread_km: 4, pickups: 28, drops: 18}
  - {name: 江苏省无锡市锡山区, lat: 31.60, lng: 120.44, spread_km: 4, pickups: 24, drops: 20}
  - {name: 江苏省无锡市宜兴市, lat: 31.37, lng: 119.82, spread_km: 7, pickups: 18, drops: 16}
  - {name: 江苏省常州市武进区, lat: 31.68, lng: 119.96, spread_km: 6, pickups: 40, drops: 30}
  - {name: 江苏省常州市新北区, lat: 31.87, lng: 119.94, spread_km: 5, pickups: 22, drops: 18}
  - {name: 江苏省常州市溧阳市, lat: 31.42, lng: 119.46, spread_km: 6, pickups: 7, drops: 9}
  - {name: 江苏省南京市江宁区, lat: 31.91, lng: 118.83, spread_km: 7, pickups: 30, drops: 42}
  - {name: 江苏省南京市栖霞区, lat: 32.13, lng: 118.93, spread_km: 4, pickups: 12, drops: 18}
  - {name: 江苏省南京市六合区, lat: 32.31, lng: 118.83, spread_km: 6, pickups: 11, drops: 14}
  - {name: 江苏省镇江市丹阳市, lat: 32.00, lng: 119.61, spread_km: 6, pickups: 14, drops: 12}
  - {name: 江苏省扬州市江都区, lat: 32.44, lng: 119.58, spread_km: 6, pickups: 11, drops: 12}
  - {name: 江苏省扬州市邗江区, lat: 32.38, lng: 119.39, spread_km: 4, pickups: 9, drops: 13}
  - {name: 江苏省泰州市海陵区, lat: 32.48, lng: 119.93, spread_km: 4, pickups: 8, drops: 11}
  - {name: 江苏省泰州市靖江市, lat: 32.02, lng: 120.27, spread_km: 4, pickups: 9, drops: 8}
  - {name: 江苏省南通市通州区, lat: 32.06, lng: 121.05, spread_km: 7, pickups: 20, drops: 20}
  - {name: 江苏省南通市海门区, lat: 31.92, lng: 121.20, spread_km: 6, pickups: 10, drops: 11}
  - {name: 江苏省南通市如皋市, lat: 32.34, lng: 120.57, spread_km: 7, pickups: 9, drops: 10}
  - {name: 江苏省盐城市亭湖区, lat: 33.39, lng: 120.20, spread_km: 6, pickups: 8, drops: 13}
  - {name: 江苏省淮安市清江浦区, lat: 33.56, lng: 119.04, spread_km: 6, pickups: 7, drops: 12}
  - {name: 江苏省宿迁市沭阳县, lat: 34.11, lng: 118.79, spread_km: 8, pickups: 8, drops: 7}
  - {name: 江苏省徐州市铜山区, lat: 34.19, lng: 117.19, spread_km: 8, pickups: 12, drops: 15}
  - {name: 江苏省连云港市海州区, lat: 34.57, lng: 119.18, spread_km: 6, pickups: 6, drops: 9}
  - {name: 浙江省杭州市萧山区, lat: 30.18, lng: 120.32, spread_km: 6, pickups: 46, drops: 46}
  - {name: 浙江省杭州市余杭区, lat: 30.32, lng: 119.99, spread_km: 6, pickups: 22, drops: 32}
  - {name: 浙江省杭州市临平区, lat: 30.43, lng: 120.28, spread_km: 4, pickups: 22, drops: 20}
  - {name: 浙江省杭州市富阳区, lat: 30.05, lng: 119.94, spread_km: 5, pickups: 11, drops: 11}
  - {name: 浙江省嘉兴市海宁市, lat: 30.50, lng: 120.63, spread_km: 6, pickups: 22, drops: 18}
  - {name: 浙江省嘉兴市桐乡市, lat: 30.63, lng: 120.53, spread_km: 5, pickups: 20, drops: 16}
  - {name: 浙江省嘉兴市嘉善县, lat: 30.86, lng: 120.92, spread_km: 4, pickups: 18, drops: 16}
  - {name: 浙江省嘉兴市平湖市, lat: 30.70, lng: 121.04, spread_km: 4, pickups: 14, drops: 14}
  - {name: 浙江省湖州市吴兴区, lat: 30.86, lng: 120.17, spread_km: 6, pickups: 14, drops: 14}
  - {name: 浙江省湖州市安吉县, lat: 30.65, lng: 119.68, spread_km: 5, pickups: 10, drops: 8}
  - {name: 浙江省绍兴市柯桥区, lat: 30.10, lng: 120.51, spread_km: 5, pickups: 32, drops: 24}
  - {name: 浙江省绍兴市诸暨市, lat: 29.73, lng: 120.25, spread_km: 6, pickups: 12, drops: 11}
  - {name: 浙江省宁波市北仑区, lat: 29.89, lng: 121.82, spread_km: 4, pickups: 22, drops: 44}
  - {name: 浙江省宁波市鄞州区, lat: 29.80, lng: 121.57, spread_km: 5, pickups: 22, drops: 24}
  - {name: 浙江省宁波市慈溪市, lat: 30.19, lng: 121.28, spread_km: 7, pickups: 28, drops: 20}
  - {name: 浙江省宁波市余姚市, lat: 30.06, lng: 121.14, spread_km: 5, pickups: 20, drops: 15}
  - {name: 浙江省金华市义乌市, lat: 29.31, lng: 120.06, spread_km: 5, pickups: 50, drops: 38}
  - {name: 浙江省金华市永康市, lat: 28.92, lng: 120.07, spread_km: 5, pickups: 22, drops: 15}
  - {name: 浙江省台州市温岭市, lat: 28.41, lng: 121.39, spread_km: 6, pickups: 14, drops: 13}
  - {name: 浙江省台州市路桥区, lat: 28.57, lng: 121.38, spread_km: 4, pickups: 13, drops: 12}
  - {name: 浙江省温州市乐清市, lat: 28.09, lng: 120.95, spread_km: 5, pickups: 13, drops: 12}
  - {name: 浙江省温州市瑞安市, lat: 27.80, lng: 120.64, spread_km: 5, pickups: 14, drops: 14}
  - {name: 浙江省衢州市柯城区, lat: 28.95, lng: 118.87, spread_km: 5, pickups: 5, drops: 7}
  - {name: 安徽省合肥市肥西县, lat: 31.73, lng: 117.16, spread_km: 6, pickups: 24, drops: 30}
  - {name: 安徽省合肥市肥东县, lat: 31.88, lng: 117.46, spread_km: 6, pickups: 14, drops: 18}
  - {name: 安徽省合肥市蜀山区, lat: 31.84, lng: 117.20, spread_km: 4, pickups: 12, drops: 22}
  - {name: 安徽省芜湖市鸠江区, lat: 31.39, lng: 118.40, spread_km: 5, pickups: 14, drops: 17}
  - {name: 安徽省马鞍山市雨山区, lat: 31.67, lng: 118.51, spread_km: 4, pickups: 8, drops: 8}
  - {name: 安徽省滁州市南谯区, lat: 32.25, lng: 118.35, spread_km: 6, pickups: 10, drops: 12}
  - {name: 安徽省宣城市广德市, lat: 30.89, lng: 119.42, spread_km: 5, pickups: 7, drops: 7}
  - {name: 安徽省蚌埠市淮上区, lat: 32.98, lng: 117.35, spread_km: 5, pickups: 6, drops: 8}
  - {name: 安徽省安庆市宜秀区, lat: 30.58, lng: 117.05, spread_km: 5, pickups: 6, drops: 8}
  - {name: 江西省九江市濂溪区, lat: 29.67, lng: 116.02, spread_km: 5, pickups: 6, drops: 8}
  - {name: 湖北省黄石市大冶市, lat: 30.11, lng: 114.97, spread_km: 5, pickups: 5, drops: 6}
  - {name: 湖北省武汉市东西湖区, lat: 30.65, lng: 114.12, spread_km: 5, pickups: 24, drops: 26}
  - {name: 湖北省武汉市江夏区, lat: 30.39, lng: 114.36, spread_km: 6, pickups: 14, drops: 20}
