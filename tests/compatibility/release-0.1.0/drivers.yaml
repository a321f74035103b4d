- driver_id: D0001
  current_lat: 23.16
  current_lng: 113.31
  name: ''
  vehicle_no: ''
  truck_length: 4.2米
  cost_per_km: 1.5
  preferences:
  - content: I would rather not carry cash crops.
    penalty_amount: 300.0
    penalty_cap: 9000.0
    rule:
    - kind: limit
      orders:
        categories:
        - 经济作物
- driver_id: D0002
  current_lat: 22.9
  current_lng: 114.02
  name: ''
  vehicle_no: ''
  truck_length: 4.2米
  cost_per_km: 1.5
  preferences:
  - content: I must haul at least 5 loads of empty packaging each month.
    penalty_amount: 300.0
    penalty_cap: 3000.0
    rule:
    - kind: quota
      orders:
        categories:
        - 空包装
      at_least: 5
  - content: I work at most 14 hours a day.
    penalty_amount: 200.0
    rule:
    - kind: hours
      minutes: 840
    penalty_cap: null
  - content: My first load of the day must be accepted before 9 am.
    penalty_amount: 200.0
    penalty_cap: 2000.0
    rule:
    - kind: first_order
      by: 09:00
- driver_id: D0003
  current_lat: 23.39
  current_lng: 113.24
  name: ''
  vehicle_no: ''
  truck_length: 4.2米
  cost_per_km: 1.5
  preferences:
  - content: Each job must pay at least 150 yuan.
    penalty_amount: 200.0
    penalty_cap: 2000.0
    rule:
    - kind: limit
      orders:
        price_yuan:
          under: 150.0
  - content: On at least 5 different days a month I need a load to or from Guangzhou.
    penalty_amount: 5000.0
    rule:
    - kind: quota
      orders:
        regions:
        - 广州
      at_least: 5
      by_days: true
      once: true
    penalty_cap: null
- driver_id: D0004
  current_lat: 22.75
  current_lng: 113.35
  name: ''
  vehicle_no: ''
  truck_length: 4.2米
  cost_per_km: 1.5
  preferences:
  - content: 每次卸完货要歇90分钟再接下一单。
    penalty_amount: 100.0
    penalty_cap: 3000.0
    rule:
    - kind: gap
      min_minutes: 90
  - content: 本车不承运农用物资。
    penalty_amount: 800.0
    rule:
    - kind: limit
      orders:
        categories:
        - 农用物资
    penalty_cap: null
  - content: 广州太堵，在那边装货或者卸货的单都别派。
    penalty_amount: 300.0
    penalty_cap: 9000.0
    rule:
    - kind: limit
      orders:
        regions:
        - 广州
  - content: 每单运费至少150元。
    penalty_amount: 100.0
    penalty_cap: 3000.0
    rule:
    - kind: limit
      orders:
        price_yuan:
          under: 150.0
- driver_id: D0005
  current_lat: 23.11
  current_lng: 113.56
  name: ''
  vehicle_no: ''
  truck_length: 4.2米
  cost_per_km: 1.5
  preferences:
  - content: 一趟运距超过280公里的就算了。
    penalty_amount: 300.0
    penalty_cap: 9000.0
    rule:
    - kind: limit
      orders:
        haul_km:
          over: 280.0
  - content: 蔬菜我伺候不好，这种单别派给我。
    penalty_amount: 100.0
    penalty_cap: 3000.0
    rule:
    - kind: limit
      orders:
        categories:
        - 蔬菜
- driver_id: D0006
  current_lat: 22.9
  current_lng: 113.34
  name: ''
  vehicle_no: ''
  truck_length: 4.2米
  cost_per_km: 1.5
  preferences:
  - content: Every month, leave me 3 whole days with no driving.
    penalty_amount: 3000.0
    rule:
    - kind: days_off
      at_least: 3
    penalty_cap: null
  - content: The truck stays parked from 21:00 to 04:00 every night.
    penalty_amount: 100.0
    penalty_cap: 3000.0
    rule:
    - kind: window
      start: '21:00'
      end: 04:00
      mode: parked
  - content: 2 orders per day is my limit.
    penalty_amount: 300.0
    penalty_cap: 9000.0
    rule:
    - kind: limit
      at_most: 2
      per: day
