"""coadd on real images, against astropy, SWarp and Montage.  Arguments: a check, its data."""
import glob
import os
import shutil
import subprocess

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS
from scipy.ndimage import maximum_filter

from sky_tools import (as_astropy_means, close, coadd, main, measure, position, robust_sd, same,
                       verify)


def swarp(files, *options):
    """On the grid of out.fits, with NaN where it has no weight."""
    cards = fits.getheader("out.fits")
    cards["NAXIS*"].totextfile("swarp.head", overwrite=True)
    with open("swarp.head", "a") as head:
        head.write("\n" + WCS(cards).to_header().tostring("\n", padding=False) + "\n")
    subprocess.run([shutil.which("SWarp") or "swarp", *files, "-c", "/dev/null", "-WRITE_XML", "N",
                    "-VERBOSE_TYPE", "QUIET", "-IMAGEOUT_NAME", "swarp.fits", "-COMBINE_TYPE",
                    "WEIGHTED", *options], check=True)
    data = np.where(fits.getdata("coadd.weight.fits") > 0, fits.getdata("swarp.fits"), np.nan)
    return fits.PrimaryHDU(data, cards)


def montage(files, program="mProject"):
    cards = fits.getheader("out.fits")
    keys = [key for key in cards if key[:2] in ("SI", "BI", "NA", "CT", "CR", "CD", "EQ")]
    fits.Header({key: cards[key] for key in keys}).totextfile("m.hdr", endcard=True)
    os.mkdir("projected")
    for command in (*[[program, name, f"projected/{i}.fits", "m.hdr"]
                      for i, name in enumerate(files)],
                    ["mImgtbl", "projected", "projected.tbl"],
                    ["mAdd", "-e", "-p", "projected", "projected.tbl", "m.hdr", "m.fits"]):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return fits.PrimaryHDU(fits.getdata("m.fits"), cards)


def exact_mean(files):
    """As Montage does it.  mAdd can be a pixel off unless CRPIX is whole, so give a size."""
    return coadd("--sky", "none", "--kernel", "area", "--combine", "mean", "--weights", "none",
                 "--conserve", "brightness", "--size", 51, *files)


def bright_stars(hdu, threshold):
    data = np.nan_to_num(hdu.data - np.nanmedian(hdu.data))
    peaks = [(x, y) for y, x in zip(*np.nonzero(data > threshold))
             if data[y, x] == data[max(y - 7, 0):y + 8, max(x - 7, 0):x + 8].max()]
    return WCS(hdu.header).pixel_to_world(*np.transpose(peaks))


def agree(ours, theirs, stars, least, ring=(9, 14)):
    """The tolerances against a peer: flux 0.3% with a scatter of 0.5%, position 0.03 pixel."""
    a, b = measure(ours, stars, ring=ring), measure(theirs, stars, ring=ring)
    both = np.isfinite(a[:, 0] + b[:, 0])
    ratios = a[both, 0] / b[both, 0] - 1
    offset = np.median(np.hypot(*(a - b)[both, 1:3].T))
    print(f"# {both.sum()} stars: flux {np.median(ratios):+.3%}, scatter {robust_sd(ratios):.3%}, "
          f"position {offset:.4f}")
    assert both.sum() >= least
    assert abs(np.median(ratios)) < 0.003 and robust_sd(ratios) < 0.005 and offset < 0.03


def same_background(ours, theirs):
    assert abs(np.nanmedian(ours.data - theirs.data)) < 0.1 * robust_sd(theirs.data)


def galaxy_flux(hdu):
    x, y = WCS(hdu.header).world_to_pixel_values(210.8023, 54.3489)
    r = np.hypot(*(np.indices(hdu.data.shape) - np.array([y, x])[:, None, None]))
    sky = np.nanmedian(hdu.data[(r > 500) & (r < 600)])
    return np.nansum(hdu.data[r < 240].astype(float) - sky)


def m101(folder):
    files = sorted(glob.glob(folder + "/*.fits"))
    grid = ["--center", "210.835,54.367", "--size", 2400, "--scale", 1]
    out = coadd(*grid, *files)
    assert "extended source" in out.messages
    stars, theirs = bright_stars(out[0], 40), swarp(files)
    agree(out[0], theirs, stars, 50)
    same_background(out[0], theirs)
    close(np.isfinite(out[0].data).sum(), np.isfinite(theirs.data).sum(), 0.002)
    close(galaxy_flux(out[0]), galaxy_flux(theirs), 0.05)
    known = position([210.332204, 210.503290, 210.710174], [54.310832, 54.387699, 54.369508], "fk5")
    close(measure(out[0], known, ring=(9, 14))[:, 0], [16950, 7091, 3319], 0.003)
    matched = coadd(*grid, "--sky", "match", *files)[0]
    print(f"# M101: {galaxy_flux(matched):.0f} matched, {galaxy_flux(out[0]):.0f} with the mesh")
    close(galaxy_flux(matched), 463900, 0.05)
    agree(coadd(*grid, "--sky", "none", "--kernel", "area", "--combine", "mean", *files)[0],
          montage(files, "mProjectPP"), stars, 50)


def decam(folder):
    files = sorted(glob.glob(folder + "/*.fits"))
    for combine, noise in ("weighted", 11.0), ("clipped", 11.0), ("median", 13.0):
        out = coadd("--combine", combine, *files)
        # These frames have no outlier on a star, but SWarp's own clipping adds 2% to some.
        theirs = swarp(files, "-COMBINE_TYPE", "MEDIAN" if combine == "median" else "WEIGHTED")
        agree(out[0], theirs, bright_stars(out[0], 300), 3)
        same_background(out[0], theirs)
        close(robust_sd(out[0].data), noise, 0.05)
        close(np.median(out["WEIGHT"].data)**-0.5, robust_sd(out[0].data), 0.1)
    # Without the allowance for gradients, the rule is SWarp's.
    out = coadd("--combine", "clipped", "--clip-gradient", 0, *files)
    theirs = swarp(files, "-COMBINE_TYPE", "CLIPPED")
    agree(out[0], theirs, bright_stars(out[0], 300), 3)
    same_background(out[0], theirs)
    # mProject is slow, so it gets cut-outs round the brightest star.
    y, x = np.add(np.unravel_index(fits.getdata(files[0])[20:-20, 20:-20].argmax(), (216, 216)), 2)
    for i, name in enumerate(files[:3]):
        data, cards = fits.getdata(name, header=True)
        cards.update(CRPIX1=cards["CRPIX1"] - x, CRPIX2=cards["CRPIX2"] - y)
        fits.writeto(f"cut{i}.fits", data[y:y + 37, x:x + 37], cards, output_verify="ignore")
    ours = exact_mean(glob.glob("cut?.fits"))[0]
    agree(ours, montage(glob.glob("cut?.fits")), bright_stars(ours, np.nanmax(ours.data) / 2), 1)


def bok(folder):
    files = sorted(glob.glob(folder + "/*[0-9].fits"))
    out = coadd(*glob.glob(folder + "/*.fits"))
    assert out["DEPTH"].data.max() == 5 and out[0].header["EXPTIME"] == 500
    theirs = swarp(files, "-WEIGHT_TYPE", "MAP_WEIGHT", "-WEIGHT_SUFFIX", ".wht.fits")
    deep = out["DEPTH"].data == 5
    same_background(out[0], theirs)
    assert np.nanstd((out[0].data - theirs.data)[deep]) < 0.1 * robust_sd(theirs.data[deep])
    # The maps hold the noise of the source, which SWarp leaves in its weights.
    sky = maximum_filter(np.nan_to_num(theirs.data), 7) < 4 * robust_sd(theirs.data[deep])
    weights = fits.getdata("coadd.weight.fits")[deep]
    assert sky[deep].mean() > 0.5
    close(out["WEIGHT"].data[deep & sky], weights[sky[deep]], 0.1)
    close(out["WEIGHT"].data[deep], np.percentile(weights, 75), 0.1)
    close(np.nanmax(out["VARIANCE"].data[deep]), 1 / weights.min(), 0.1)
    ours = exact_mean(files)
    deep = coadd("--size", 51, *files)["DEPTH"].data == 5  # no pixel is partly covered here
    os.mkdir("flat")
    for i, name in enumerate(files):
        fits.writeto(f"flat/{i}.fits", *fits.getdata(name, 1, header=True))
    difference = (ours[0].data - montage(glob.glob("flat/*")).data)[deep]
    assert abs(difference).max() < 0.1 * robust_sd(ours[0].data[deep])


def zoo(folder):
    """Fill each file with its own x, then y: the result shows where every pixel came from."""
    for path in sorted(glob.glob(folder + "/*")):
        with fits.open(path) as hdus:
            hdu = next(hdu for hdu in hdus if hdu.is_image and hdu.data is not None)
            cards = fits.getheader(folder + "/tpv.fits") if "tanpv" in path else hdu.header
            wcs, shape = WCS(cards, hdus), hdu.data.shape
            tables = [other.copy() for other in hdus if other.name in ("D2IMARR", "WCSDVARR")]
            as_astropy_means(tables)
            own = fits.Header([card for card in hdu.header.cards
                               if card.keyword not in ("BZERO", "BSCALE", "BLANK", "XTENSION")])
        assert np.isfinite(coadd(path)[0].data).sum() > 0.2 * np.prod(shape), path
        verify("out.fits")
        options = ["--sky", "none", "--conserve", "brightness", "--kernel", "bilinear", "--frame",
                   "icrs", "ramp.fits"]
        found = []
        for ramp in np.indices(shape, "f4")[::-1]:
            fits.HDUList([fits.PrimaryHDU(ramp, own), *tables]).writeto("ramp.fits", "ignore", True)
            out = coadd(*options)[0]
            found.append(out.data[::5, ::5])
        y, x = np.nonzero(np.isfinite(found[0]))
        wanted = WCS(out.header).pixel_to_world(5 * x, 5 * y)
        ours = wcs.pixel_to_world(found[0][y, x], found[1][y, x])
        error = np.nanmax(ours.separation(wanted).deg) / out.header["CD2_2"]
        assert len(x) > 0.02 * np.prod(shape) and error < 0.01, (path, error)
    same(coadd(folder + "/m13.fits")[0].data, coadd(folder + "/m13_rice.fits")[0].data)


def sdss(folder):
    for name, bias, unit in ("fpC-005754-r3-0280.fit.gz", 1000, "DNs"), \
            ("frame-r-008162-6-0080.fits.bz2", 0, "nanomaggy"):
        path = f"{folder}/{name}"
        out = coadd("--sky", "none", "--grid", path, path)[0]
        same(out.data, fits.getdata(path).astype("f4") - bias)
        assert out.header["BUNIT"] == unit
    # With a map of Poisson variances, the stars of a real frame keep their flux.
    data, cards = fits.getdata(path, header=True)
    fits.writeto("part.fits", data[:700, :900], cards, output_verify="ignore")
    options = "--kernel", "area", "--scale", 0.7, "part.fits"
    wanted = coadd(*options)[0]
    fits.writeto("part.var.fits", (data[:700, :900] / cards["NMGY"] + 150) / 4.7)
    out = coadd(*options)
    assert "VARIANCE" in out
    agree(out[0], wanted, bright_stars(wanted, 3), 5)


main(globals())
