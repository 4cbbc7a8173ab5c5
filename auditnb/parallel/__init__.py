"""A bounded parallel map, on threads or on a Dask cluster."""

from auditnb.parallel.mapping import map_in_order, map_parallel

__all__ = ["map_in_order", "map_parallel"]
