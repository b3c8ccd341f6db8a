"""Stars of known flux, with photon noise, through every way to stack.  The argument is a check."""
import itertools
import subprocess

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

from sky_tools import close, coadd, header, lattice, main, noise, paint, refused, same, save, verify

SHAPE, FLUX, SKY = (190, 190), 1e5, 200
STARS = lattice(header(SHAPE), SHAPE, 28, 38)
KERNELS = "lanczos3", "lanczos2", "lanczos4", "bilinear", "area", "nearest"


def frames(widths, sky=SKY, turned=True):
    """Files with each kind of map as an extension, and one electron a count."""
    random, names = np.random.default_rng(5), []
    for i, fwhm in enumerate(widths):
        cards = header(SHAPE, angle=random.uniform(0, 360) * turned,
                       shift=random.uniform(-4, 4, 2), GAIN=1.0)
        model = paint(cards, SHAPE, STARS, FLUX, fwhm) + sky
        image = random.poisson(model) + random.normal(0, 3, SHAPE)
        maps = dict(ERR=np.sqrt(image + 9), VAR=model + 9, IVAR=7 / (image + 9),
                    WHT=np.ones(SHAPE))
        names.append(f"{i}.fits")
        fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(image.astype("f4"), cards, name="SCI")]
                     + [fits.ImageHDU(data.astype("f4"), name=name) for name, data in maps.items()]
                     ).writeto(names[-1], overwrite=True)
    return names


def sums(hdu, radius, stars=STARS, ring=True):
    """Over a circle round each star; NaN if it has a hole."""
    result, (y, x) = [], np.mgrid[-14:15, -14:15]
    for sx, sy in zip(*np.round(WCS(hdu.header).world_to_pixel(stars)).astype(int)):
        stamp, r = hdu.data[sy + y, sx + x].astype(float), np.hypot(x, y)
        result.append((stamp - ring * stamp[(r > 10) & (r < 14)].mean())[r <= radius].sum())
    return np.array(result)


def check_flux(out, what, frames=1):
    found = sums(out[0], 9) / FLUX / frames
    assert np.isfinite(found).all(), what
    assert abs(np.median(found) - 1) < 0.005, (what, np.median(found))
    return found


def every_way():
    """Each kernel meets each combination, and the skies and maps take turns."""
    maps = [("--weights", "none")] + [("--weight-extension", name)
                                      for name in ("ERR", "VAR", "IVAR", "WHT")]
    ways = list(itertools.product(maps, ["mesh", "match", "none"]))
    turns = itertools.cycle(ways + ways[4:5])
    for fwhm, kernel in itertools.product((1.2, 1.8, 3, 5), KERNELS):
        if kernel in ("lanczos3", "nearest"):  # which would drop and repeat turned pixels
            files = frames([fwhm] * 6, turned=kernel != "nearest")
        for combine in "weighted", "mean", "clipped", "sum", "median":
            weights, sky = next(turns)
            if combine == "median" and (fwhm < 1.8 or kernel == "nearest"):
                continue
            options = "--kernel", kernel, "--combine", combine, "--sky", sky, *weights
            check_flux(coadd(*options, *files), (fwhm, options), 6 if combine == "sum" else 1)


def medians():
    """A median is not linear: these are the losses that coadd(1) gives."""
    files = frames([1.2] * 6)
    for kernel in KERNELS:
        out = coadd("--kernel", kernel, "--combine", "median", *files)
        close(np.median(sums(out[0], 9)), FLUX, 0.08 if kernel == "nearest" else 0.01)
        assert ("takes up to 8%" in out.messages) == (kernel == "nearest")
    # Where no three images overlap nothing is lost, so a refusal would be wrong.
    shifts = [header(SHAPE, shift=(120 * i + 0.3, 0)) for i in (-1, 0, 1)]
    files = [save(f"{i}.fits", paint(cards, SHAPE, STARS, FLUX, 1.2) + noise(SHAPE, 1, i), cards)
             for i, cards in enumerate(shifts)]
    out = coadd("--kernel", "nearest", "--combine", "median", "--center", "150,20", *files)
    close(sums(out[0], 9), FLUX, 0.005)


def full_variance():
    files = frames([1.8] * 4)
    for options in ("--kernel", "area"), ("--combine", "mean"), ("--combine", "clipped"):
        for name in "ERR", "VAR":
            out = coadd(*options, "--weight-extension", name, *files)
            close(np.median(sums(out["VARIANCE"], 9)), FLUX / 4, 0.05)
            close(sums(out["WEIGHT"], 0, ring=False), 4 / (SKY + 9), 0.05)
    verify("out.fits")
    subprocess.run("coadd --combine clipped --weight-extension VAR --partial [0-3].fits >part.kv",
                   shell=True, check=True)
    again = coadd("part.kv")
    assert [hdu.name for hdu in again[1:]] == ["WEIGHT", "DEPTH", "VARIANCE", "CLIPPED"]
    for ours, theirs in zip(again, out):
        same(ours.data, theirs.data)
    assert "coadd --combine clipped" in str(again[0].header["HISTORY"])
    assert "VARIANCE" not in coadd("--weight-extension", "WHT", *files)


def aperture_noise():
    """The factors that coadd(1) gives, in squares of 12 pixels."""
    shape = (700, 700)
    files = [save(f"{i}.fits", noise(shape, 5, i), header(shape, angle=17 * i + 5))
             for i in range(5)]
    for options, factor in [*((("--kernel", kernel), 1) for kernel in KERNELS[:-1]),
                            (("--kernel", "nearest"), 1.1),
                            (("--scale", 2), 1.05), (("--scale", 0.5), 2),
                            (("--scale", 0.5, "--kernel", "area"), 1),
                            (("--kernel", "area", "--pixfrac", 0.6), 1),
                            (("--combine", "clipped"), 1), (("--combine", "median"), 1)]:
        scale = options[1] if options[0] == "--scale" else 1
        side, count = int(12 / min(scale, 1)), int(40 / max(scale, 1))
        out = coadd("--sky", "none", "--size", side * count, *options, *files)
        total, variance = (plane.reshape(count, side, count, side).sum((1, 3))
                           for plane in (out[0].data, 1 / out["WEIGHT"].data))
        close(np.std(total / np.sqrt(variance)), factor, 0.07)


def clipping_spares_stars():
    for widths, turned in ([1.8] * 6, False), ([3, 3, 4.5, 4.5], True), ([3, 4.5], True), \
            ([3, 3, 3, 4.5], True), ([1.2, 1.2], False):
        found = check_flux(coadd("--combine", "clipped", *frames(widths, turned=turned)), widths)
        assert abs(found - 1).max() < 0.05, (widths, found)


def trails_go():
    for count, method in itertools.product((6, 2), ("match", "mesh", "none")):
        files = [save(f"{i}.fits", noise(SHAPE, 45, i) + 2000 + 90 * i * (method != "none")
                      + 450 * (i == 0) * (abs(np.indices(SHAPE)[0] - 100) < 2))
                 for i in range(count)]
        out = coadd("--sky", method, "--combine", "clipped", *files)
        assert (out["CLIPPED"].data[99:102] == 1).mean() > 0.98, (count, method)
        assert out["CLIPPED"].data[:95].mean() < 0.002
        same(out["CLIPPED"].data + out["DEPTH"].data, np.full(SHAPE, count))
        assert abs(out[0].data[99:102].mean() - out[0].data[:95].mean()) < 6
    files = [save(f"{i}.fits", noise(SHAPE, 5, i) + 100 * i) for i in range(5)]
    assert coadd("--sky", "none", "--combine", "clipped", *files)["CLIPPED"].data.mean() < 0.002


def bad_pixels():
    cards = header(SHAPE, angle=20)
    image = paint(cards, SHAPE, STARS, FLUX, 3) + noise(SHAPE)
    whole = coadd(save("a.fits", image, cards), "--grid", save("grid.fits", image))[0]
    image[np.random.default_rng(0).random(SHAPE) < 0.01] = image[:, 50] = np.nan
    image[:12, 90:102] = np.nan
    out = coadd(save("a.fits", image, cards), "--grid", "grid.fits")
    assert "--interpolate" in out.messages
    assert np.isfinite(out[0].data).sum() < 0.75 * np.isfinite(whole.data).sum()
    out = coadd("--interpolate", "a.fits", "--grid", "grid.fits")
    assert 0.96 < np.isfinite(out[0].data).sum() / np.isfinite(whole.data).sum() < 0.999
    assert abs(np.nanmedian(sums(out[0], 9)) / FLUX - 1) < 0.005 and out.messages == ""


def quiet_inputs():
    files = [save(f"{i}.fits", noise(SHAPE, 5, i)) for i in range(2)]
    files.append(save("odd.fits", 0.04 + noise(SHAPE, 1e-3, 7)))
    refused("odd.fits[0]: its noise is", *files)
    assert coadd("--mix-noise", *files)["DEPTH"].data.min() == 3
    refused("odd.fits[0]: its noise is", *files[1:], save("flags.fits", noise(SHAPE, 0.01, 9)))
    coadd(*files[:2], save("cloudy.fits", noise(SHAPE, 500, 8)))


main(globals())
