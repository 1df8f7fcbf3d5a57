"""The public functions. The commands are thin wrappers over these.

Wherever a function takes `source`, it takes `Cascades` or anything that `read` takes, with `read`'s
keywords. Given paths, `score`, `forecast`, `fit` and `extract_features` work a partition at a time, here or
on the cluster of a Dask `client`. With `output` they write their rows there, and return a list of the files.
"""
