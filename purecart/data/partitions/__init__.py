"""Tables that Dask holds in partitions. Dask and pandas are imported only once such a table is given."""
