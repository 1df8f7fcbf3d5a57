"""The public functions. The commands are thin wrappers over these.

Wherever a function takes `source`, it takes `Cascades` or anything that `read` takes, with `read`'s
keywords. Given paths, `score`, `fit` and `extract_features` work a partition at a time. Given a Dask
`client` they do so on its cluster; with `output` too, the workers write Parquet into that folder, and the
result lists those files.
"""
