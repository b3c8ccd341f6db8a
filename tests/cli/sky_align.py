"""--align and --match-flux, against fields whose truth is known.  The argument names a check."""
import glob
import subprocess

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

from sky_tools import (close, coadd, header, lattice, main, measure, noise, paint, refused, same,
                       save, verify)

SHAPE = (560, 700)
RANDOM = np.random.default_rng(8)
STARS = WCS(header(SHAPE)).pixel_to_world(*RANDOM.uniform(-700, 1700, (2, 4000)))
FLUXES = 8000 / RANDOM.uniform(0.01, 1, len(STARS))
HOT = RANDOM.random(SHAPE) < 0.001


def frame(name, truth, stated=None, fwhm=3.0, clarity=1.0, shape=SHAPE):
    """With photon noise, hot pixels that stay in place, and saturation that no card names."""
    image = RANDOM.poisson(paint(truth, shape, STARS, FLUXES * clarity, fwhm) + 100)
    image = np.minimum(image + 3000 * np.resize(HOT, shape), 20000)
    return save(name, image.astype("f4"), fits.Header() if stated is None else stated)


def check_places(out, truth, least=25):
    """Stars lie within 0.05 pixel of where the WCS `truth` puts them."""
    found = measure(fits.PrimaryHDU(out.data, truth), STARS[(FLUXES > 5e3) & (FLUXES < 1e5)], 6)
    misses = np.hypot(found[:, 1], found[:, 2])
    assert np.isfinite(misses).sum() >= least and np.nanmedian(misses) < 0.05, misses


def places_in_plan(truths, *arguments):
    """The worst error of the matrices over each frame, in pixels: no star's noise enters."""
    plan = subprocess.run(["coadd-plan", "--text", *arguments], check=True, capture_output=True,
                          text=True).stdout
    rows = [line.split("\t") for line in plan.splitlines() if "\timages\t" in line]
    worst = []
    for row, truth in zip(rows[1:], truths[1:]):
        cards, matrix = row[-1].replace("\\n", "\n").split("END\nMATRIX")
        pixels = np.meshgrid([0, SHAPE[1]], [0, SHAPE[0]])
        stated = WCS(fits.Header.fromstring(cards, "\n")).pixel_to_world(*pixels)
        ours = np.tensordot(np.array(matrix.split(), float).reshape(3, 3),
                            stated.cartesian.xyz.value, 1)
        wanted = WCS(truth).pixel_to_world(*pixels).cartesian.xyz.value
        worst.append(np.linalg.norm(ours / np.linalg.norm(ours, axis=0) - wanted, axis=0).max())
    return np.degrees(worst) * 3600, [float(row[21]) for row in rows]


def mostly_saturated():
    shape = (260, 260)
    cards, fluxes = header(shape), np.geomspace(6e3, 3e5, 64)
    stars = lattice(cards, shape, 28, 20)
    for name, factor in ("a.fits", 1), ("b.fits", 4):
        image = RANDOM.poisson(paint(cards, shape, stars, fluxes * factor, 2.5) + 300)
        save(name, np.minimum(image, 20000.0 if factor > 1 else np.inf), cards)
    coadd("--match-flux", "--table", "table", "a.fits", "b.fits")
    close(np.genfromtxt("table", names=True)["scale"], [1, 0.25], 0.005)


def poor_and_missing_wcs():
    truths = [header(SHAPE, angle=angle, shift=shift, scale=scale) for angle, shift, scale in (
        (0, (0, 0), 1), (0.3, (4, -7), 1), (181, (30, 12), 1), (47, (-20, 25), 1.1), (5, (1, 1), 1),
        (0, (2.5, 3), 1))]
    truths[4].update(CD1_1=-truths[4]["CD1_1"], CD2_1=-truths[4]["CD2_1"])  # mirrored
    stated = [truths[0], header(SHAPE), None, header(SHAPE, (155, 25), 3), None, None]
    clarity, widths = [1, 0.5, 0.8, 1.3, 0.3, 1], [3, 2.2, 4.5, 3, 3.5, 3]
    files = [frame(f"{i}.fits", *values)
             for i, values in enumerate(zip(truths, stated, widths, clarity))]
    misses, scales = places_in_plan(truths, "--align", "--match-flux", *files)
    assert misses.max() < 0.05
    close(np.multiply(scales, clarity), 1, 0.005)
    out = coadd("--align", "--match-flux", "--combine", "clipped", *files)
    assert out["DEPTH"].data.max() == 6
    check_places(out[0], out[0].header)
    refused("2.fits: has no celestial WCS", "--match-flux", *files)


def no_wcs_at_all():
    truths = [header(SHAPE, angle=angle, shift=(angle / 9, 3)) for angle in (0, 180, 33)]
    files = [frame(f"{i}.fits", truth) for i, truth in enumerate(truths)]
    out = coadd("--align", "--combine", "median", *files)
    assert out[0].header["CTYPE1"] == "PIXEL" and "has no WCS" in out.messages
    verify("out.fits")
    truths[0]["CRPIX1"] += out[0].header["CRPIX1"] - out[0].header["CRVAL1"]
    truths[0]["CRPIX2"] += out[0].header["CRPIX2"] - out[0].header["CRVAL2"]
    check_places(out[0], truths[0])


def mosaic():
    """The last frame shares no star with the first."""
    truths = [header(SHAPE, shift=(-400 * i, 0)) for i in range(3)]
    files = [frame(f"{i}.fits", truth, header(SHAPE, shift=(-403 * i, 2 * i)), clarity=1 - i / 4)
             for i, truth in enumerate(truths)]
    misses, scales = places_in_plan(truths[::2] + truths[1:2], "--align", "--match-flux",
                                    files[0], files[2], files[1])
    assert misses.max() < 0.05
    close(scales, [1, 2, 4 / 3], 0.005)


def narrow_overlaps(folder):
    """Real frames that share too few stars are left out, not paired by chance."""
    out = coadd("--align", "--match-flux", "--skip-bad", "--table", "t.tsv",
                *sorted(glob.glob(folder + "/*.fits")))
    scales = np.loadtxt("t.tsv", skiprows=1, usecols=5)
    assert len(scales) >= 2 and "skipped" in out.messages
    close(scales, 1, 0.005)


def strangers():
    files = [frame(f"{i}.fits", header(SHAPE, shift=(5 * i, 0))) for i in range(2)]
    wanted = coadd("--align", *files)[0].data
    frame("far.fits", header(SHAPE, shift=(-760, -600)))
    save("cloud.fits", noise(SHAPE), fits.Header())
    for name in "far.fits", "cloud.fits":
        refused(f"{name}[0]: its ", "--align", *files, name)
        out = coadd("--align", "--skip-bad", *files, name)
        assert f"skipped: {name}" in out.messages
        same(out[0].data, wanted)


def in_rounds():
    files = [frame(f"{i}.fits", header(SHAPE, angle=70 * i), header(SHAPE), clarity=1 + i / 5)
             for i in range(3)]
    options = "--align", "--match-flux", "--sky", "match", "--center", "150,20", "--size", "300"
    subprocess.run(f"""set -e
        coadd-plan {" ".join(options)} --unsolved ?.fits >draft
        kv-run --work stars --maps 2 --reduces 1 --with draft --reduce cat \\
            --map 'coadd-map --plan draft --part {{}}' ?.fits |
            coadd-plan --solve draft --unsolved >second
        coadd-map --plan second | coadd-plan --solve second >plan
        coadd-map --plan plan | kv-sort >sorted
        coadd-map --plan draft --part 1/2 >half""", shell=True, check=True)
    same(coadd("sorted")[0].data, coadd(*options, *files)[0].data)
    lost = subprocess.run("coadd-plan --solve draft half", shell=True, capture_output=True)
    assert lost.returncode == 1 and b"missing" in lost.stderr


main(globals())
