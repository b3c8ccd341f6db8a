"""kde_peer.py POINTS RADIUS OUT: the benchmark's job, by polars and KDEpy's FFTKDE."""
import sys

import numpy as np
import polars as pl
from KDEpy import FFTKDE

SIDE = 2000

table = pl.read_csv(sys.argv[1], separator="\t", has_header=False).to_numpy()
centres = np.arange(SIDE) + 0.5
grid = np.column_stack([np.repeat(centres, SIDE), np.tile(centres, SIDE)])
estimate = FFTKDE(kernel="biweight", bw=float(sys.argv[2]) / np.sqrt(7))
density = estimate.fit(table[:, :2], weights=table[:, 2]).evaluate(grid) * table[:, 2].sum()
density.reshape(SIDE, SIDE).T[::-1].astype("<f4").tofile(sys.argv[3])
