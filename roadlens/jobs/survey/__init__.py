"""`roadlens survey`: folders of photos and clips to a sign inventory and a weather log.

`findings` runs the models on one file, here or on a `cluster`, and `metadata` reads its clock and
GPS. The `store` keeps both. From the store, `places` gives each row its clock time and position,
and `tables` and `report` write them out. `job` does all of that in order.
"""
