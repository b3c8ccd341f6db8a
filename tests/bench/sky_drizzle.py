"""The seconds that drizzle's own C loop takes to put frames on the grid of the first argument.

Reading the frames and mapping their pixels, which its users also wait for, are not counted.
"""
import sys
import time

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS
from drizzle import cdrizzle

grid = fits.getheader(sys.argv[1])
image, weights = np.zeros((2, grid["NAXIS2"], grid["NAXIS1"]), "f4")
context, total = np.zeros(image.shape, "i4"), 0.0
for name in sys.argv[2:]:
    data, cards = fits.getdata(name, header=True)
    data, (y, x) = data.astype("f4"), np.indices(data.shape)
    # The field is so small that a linear map will do for timing.
    origin, right, up = np.transpose(WCS(grid).world_to_pixel_values(
        *WCS(cards).pixel_to_world_values([0, 1, 0], [0, 0, 1])))
    places = origin + x[..., None] * (right - origin) + y[..., None] * (up - origin)
    start = time.perf_counter()
    cdrizzle.tdriz(data, np.ones_like(data), places, image, weights, context, kernel="square")
    total += time.perf_counter() - start
print(total)
