"""Where fits and scoring run: the cores of this machine, or a Dask cluster."""
