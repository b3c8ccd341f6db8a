"""Synthetic skies and measurements for the coadd tests, on astropy and numpy alone."""
import subprocess
import sys
import warnings

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS, DistortionLookupTable
from scipy.special import erf

warnings.simplefilter("ignore")
SIGMA = 3.3 / 2.3548


def coadd(*arguments, output="out.fits"):
    """Run coadd; return the HDUs of its result, with its messages as .messages."""
    run = subprocess.run(["coadd", *map(str, arguments), "-o", output],
                         capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    result = fits.open(output, memmap=False, lazy_load_hdus=False)
    for hdu in result:
        hdu.data
    result.messages = run.stderr
    return result


def refused(pattern, *arguments):
    run = subprocess.run(["coadd", *map(str, arguments), "-o", "refused.fits"],
                         capture_output=True, text=True)
    assert run.returncode == 1 and pattern in run.stderr, (run.returncode, run.stderr)
    assert subprocess.run(["test", "-e", "refused.fits"]).returncode == 1


def header(shape, center=(150, 20), scale=1.0, angle=0, shift=(0, 0), **cards):
    c, s = np.cos(np.radians(angle)) * scale / 3600, np.sin(np.radians(angle)) * scale / 3600
    result = fits.Header(dict(
        CTYPE1="RA---TAN", CTYPE2="DEC--TAN", CRVAL1=center[0], CRVAL2=center[1],
        CRPIX1=(shape[1] + 1) / 2 + shift[0], CRPIX2=(shape[0] + 1) / 2 + shift[1],
        CD1_1=-c, CD1_2=s, CD2_1=s, CD2_2=c))
    result.update(cards)
    return result


def save(path, data, cards=None):
    data = np.asarray(data)
    fits.writeto(path, data.astype("f4") if data.dtype == float else data,
                 header(data.shape) if cards is None else cards, overwrite=True)
    return path


def noise(shape, sigma=5.0, seed=0):
    return np.random.default_rng(seed).normal(0, sigma, shape)


def lattice(cards, shape, step=30, margin=25):
    """Stars that are well apart, at scattered fractions of a pixel."""
    y, x = np.mgrid[margin:shape[0] - margin:step, margin:shape[1] - margin:step]
    jitter = np.random.default_rng(1).uniform(-2, 2, (2, x.size))
    return WCS(cards).pixel_to_world(x.ravel() + jitter[0], y.ravel() + jitter[1])


def render(cards, shape, stars, flux=1e5, sigma=SIGMA):
    image = np.zeros(shape)
    y, x = np.indices(shape)
    for sx, sy in zip(*np.atleast_1d(*WCS(cards).world_to_pixel(stars))):
        near = (abs(x - sx) < 8 * sigma) & (abs(y - sy) < 8 * sigma)
        image[near] += flux / (2 * np.pi * sigma**2) * np.exp(
            -((x[near] - sx)**2 + (y[near] - sy)**2) / (2 * sigma**2))
    return image


def paint(cards, shape, stars, fluxes, fwhm):
    """Gaussians, integrated over each pixel."""
    def profiles(centres, length):
        edges = np.arange(length + 1) - 0.5 - centres[:, None]
        return np.diff(erf(edges / (fwhm / 2.3548 * np.sqrt(2)))) / 2
    x, y = WCS(cards).world_to_pixel(stars)
    return (profiles(y, shape[0]).T * fluxes) @ profiles(x, shape[1])


def measure(hdu, stars, radius=7.0, ring=None):
    """Rows of flux, offset x, offset y and rms width; NaN where a star is not all there."""
    data, rows = hdu.data.astype(float), []
    reach = int((ring[1] if ring else radius) + 2)
    for sx, sy in zip(*np.atleast_1d(*WCS(hdu.header).world_to_pixel(stars))):
        rows.append([np.nan] * 4)
        if not (reach <= sx < data.shape[1] - reach - 1 and reach <= sy < len(data) - reach - 1):
            continue
        y, x = np.mgrid[int(sy) - reach:int(sy) + reach + 1, int(sx) - reach:int(sx) + reach + 1]
        stamp, r = data[y, x], np.hypot(x - sx, y - sy)
        if ring:
            stamp = stamp - np.median(stamp[(r >= ring[0]) & (r < ring[1])])
        stamp = np.where(r <= radius, stamp, 0)
        cx, cy = sx, sy
        for _ in range(30):
            window = stamp * np.exp(-((x - cx)**2 + (y - cy)**2) / (2 * (radius / 4)**2))
            cx, cy = (window * x).sum() / window.sum(), (window * y).sum() / window.sum()
        width = np.sqrt((stamp * ((x - cx)**2 + (y - cy)**2)).sum() / stamp.sum() / 2)
        rows[-1] = [stamp.sum(), cx - sx, cy - sy, width]
    return np.array(rows)


def check_stars(hdu, stars, flux=1e5, radius=7.0, least=9, position=0.01):
    """The tolerances against truth: flux 0.1%, position 0.01 pixel.  Returns the width."""
    found = measure(hdu, stars, radius)
    found = found[np.isfinite(found[:, 0])]
    assert len(found) >= least, len(found)
    flux_error = np.median(found[:, 0]) / flux - 1
    offset = np.median(np.hypot(found[:, 1], found[:, 2]))
    assert abs(flux_error) < 1e-3 and offset < position, (flux_error, offset)
    return np.median(found[:, 3])


def robust_sd(values):
    values = values[np.isfinite(values)]
    return 1.4826 * np.median(abs(values - np.median(values)))


def same(a, b):
    assert np.array_equal(a, b, equal_nan=True), np.nanmax(abs(a - b))


def close(a, b, rtol=1e-5, atol=0):
    np.testing.assert_allclose(a, b, rtol=rtol, atol=atol)


def position(ra, dec, frame="icrs"):
    return SkyCoord(ra, dec, unit="deg", frame=frame)


def as_astropy_means(tables):
    """astropy before 6.1 counts the pixels of a look-up table otherwise than the standard."""
    ramp = DistortionLookupTable(np.indices((3, 3), "f4")[1], (1, 1), (0, 0), (2, 2))
    for table in tables if ramp.get_offset(2, 1) != 1 else []:
        for axis in "12":
            table.header["CRPIX" + axis] += 1 - 1 / table.header["CDELT" + axis]


def verify(*paths):
    subprocess.run(["fitsverify", "-q", *paths], check=True)


def main(checks):
    checks[sys.argv[1]](*sys.argv[2:])
