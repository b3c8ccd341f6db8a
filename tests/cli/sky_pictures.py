"""The pixels of kv-plot's pictures of FITS images."""
import subprocess

import numpy as np
from PIL import Image

from sky_tools import header, noise, save


def picture(*files):
    subprocess.run(["kv-plot", "--bare", *files, "-o", "bare.png"], check=True)
    return np.array(Image.open("bare.png")).astype(int)


for seed, (band, level) in enumerate([("r", 4000), ("g", 2000), ("b", 0)]):
    image = noise((80, 100), 1, seed) + 100 * seed
    image[70, 10] += level
    image[40:44, 50:54] += 6
    image[0, 99] = np.nan
    save(f"{band}.fits", image)

subprocess.run(["kv-plot", "r.fits", "-o", "up.svg"], check=True)
assert all(text in open("up.svg").read() for text in ("RA (°)", "Dec (°)", "150.01", "20.01"))
save("turned.fits", image, header(image.shape, angle=30))
subprocess.run(["kv-plot", "turned.fits", "-o", "turned.svg"], check=True)
assert all(text in open("turned.svg").read() for text in ("RA 150°", "Dec 20°"))

grey = picture("r.fits")
assert grey.shape == (80, 100, 4) and grey[79 - 70, 10, 0] == 255 and grey[79, 99, 3] == 0
assert np.median(grey[..., 0]) < 40 and grey[36:40, 50:54, 0].mean() > 60
colour = picture("r.fits", "g.fits", "b.fits")
assert np.abs(colour[79 - 70, 10] - [255, 127, 0]).max() <= 1 and np.median(colour) < 40
