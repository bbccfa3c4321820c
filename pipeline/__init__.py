"""Arrays in, arrays out: methods, their stages, metrics and events. No I/O and no Dask."""
