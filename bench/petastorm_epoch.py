"""Prints the seconds and rows of a Petastorm epoch over the column `x`, in Petastorm's environment."""

import sys
import time
import warnings

import numpy as np
from petastorm import make_reader

warnings.simplefilter("ignore")
start, rows = time.perf_counter(), 0
# Its thread pool is no faster on these, and sometimes returns no rows.
with make_reader(f"file://{sys.argv[1]}", reader_pool_type="dummy", shuffle_row_groups=False) as reader:
    for row in reader:
        np.add.reduce(row.x.reshape(-1), dtype=row.x.dtype)
        rows += 1
print(time.perf_counter() - start, rows)
