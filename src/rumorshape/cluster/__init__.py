"""The single-machine code, run on each partition of a Dask cluster. Needs the ``cluster`` extra."""

from rumorshape.cluster.shuffle import Job, connected, gather, write_parts

__all__ = ["Job", "connected", "gather", "write_parts"]
