"""What headers and names say of an image and its maps.  The argument names a check."""
import glob
import itertools
import os
import subprocess

import numpy as np
from astropy.io import fits

from sky_tools import (close, coadd, header, main, measure, noise, paint, position, refused,
                       render, same, save, verify)

SHAPE = (60, 80)
IMAGE = noise(SHAPE).astype("f4")
WEIGHTS = np.where(np.indices(SHAPE)[1] < 20, 0.02, 0.04)
FLAGS = (noise(SHAPE, 1, 1) > 2).astype("i2")


def plain(*arguments):
    return coadd("--sky", "none", "--absolute-weights", *arguments)


def extensions(path, *hdus, **primary):
    fits.HDUList([fits.PrimaryHDU(header=fits.Header(primary)), *(
        fits.ImageHDU(data.astype("f4") if data.dtype == float else data, header(SHAPE, **cards))
        for data, cards in hdus)]).writeto(path, overwrite=True)
    return path


def check_paired(out, flags=FLAGS):
    same(out[0].data, np.where(flags, np.nan, IMAGE))
    close(out["WEIGHT"].data, np.where(flags, 0, WEIGHTS))


def by_name():
    for kind, data in ("ooi", IMAGE), ("oow", WEIGHTS), ("ood", FLAGS):
        extensions(f"c4d_1_{kind}_r_v1.fits", (data, dict(EXTNAME="N4")))
    check_paired(plain(*glob.glob("c4d_*")))
    check_paired(plain("c4d_1_ooi_r_v1.fits"))
    for image, other, data in ("s.unconv", "s.unconv.wt", 1 / WEIGHTS), \
            ("w1-int-3", "w1-unc-3", WEIGHTS**-0.5), ("x_drz_sci", "x_drz_wht", WEIGHTS), \
            ("b-image-r", "b-invvar-r", WEIGHTS), ("S_cbcd", "S_cbunc", WEIGHTS**-0.5):
        check_paired(plain(save(other + ".fits", data), save(image + ".fits", IMAGE)), False)


def by_header():
    for name, kind, data in ("a", "image", IMAGE), ("b", "wtmap", WEIGHTS), ("c", "dqmask", FLAGS):
        extensions(name + ".fits", (data, {}), PRODTYPE=kind, EXPNUM=7)
    check_paired(plain("c.fits", "a.fits", "b.fits"))
    extensions("d.fits", (WEIGHTS, dict(EXTNAME="IVAR")), EXPNUM=8)
    refused("d.fits: its header says that it is a weight map", "a.fits", "d.fits")
    extensions("eso.fits", (IMAGE, dict(EXTNAME="A", HDUCLAS2="DATA")),
               (1 / WEIGHTS, dict(EXTNAME="B", HDUCLAS2="ERROR", HDUCLAS3="MSE")),
               (FLAGS, dict(EXTNAME="C", HDUCLAS2="QUALITY")))
    check_paired(plain("eso.fits"))
    extensions("hst.fits", (IMAGE, dict(EXTNAME="SCI")), (WEIGHTS**-0.5, dict(EXTNAME="ERR")),
               (FLAGS, dict(EXTNAME="DQ")))
    out = plain("hst.fits")
    check_paired(out)
    assert "masked by their extension DQ" in out.messages
    check_paired(plain("--mask-extension", "none", "hst.fits"), False)
    extensions("rubin.fits", (IMAGE, dict(EXTNAME="IMAGE")),
               (FLAGS * 256 + 32, dict(EXTNAME="MASK", MP_BAD=0, MP_DETECTED=5, MP_NO_DATA=8)),
               (1 / WEIGHTS, dict(EXTNAME="VARIANCE")))
    check_paired(plain("rubin.fits"))


def by_table():
    os.mkdir("maps")
    save("a b.fits", IMAGE / 2)
    save("maps/one.fits", WEIGHTS * 4)
    extensions("maps/two.fits", (IMAGE, {}), (FLAGS, {}))
    row = "a b.fits", "maps/one.fits", "maps/two.fits[2]", "2"
    for text in "image\tweight\tmask\tscale\n" + "\t".join(row), \
            "\ufeffScale,Mask,Weight,Image\r\n" + ",".join(row[::-1]) + "\r\n":
        open("list", "w", newline="").write(text)
        check_paired(plain("--list", "list"))
    subprocess.run("coadd-plan --sky none --absolute-weights --list list >plan; "
                   "coadd-map --plan plan ./a*.fits | kv-sort >sorted", shell=True, check=True)
    check_paired(coadd("sorted"))
    save("c.fits", IMAGE * 10)
    open("list", "w").write("image,zero_point,weight\na b.fits,20,\nc.fits,23.2525750,NA\n")
    close(plain("--inputs", "list", "--zero-point", 20)[0].data, IMAGE / 2)
    close(plain("--inputs", "list")[0].header["MAGZP"], 21.6262875)
    for text, message in ("image\twieght\nc.fits\tx\n", "has a column 'wieght'"), \
            ("image\tscale\nc.fits\t-1\n", "line 2: a scale"), \
            ("image\tmask\nc.fits\tgone.fits\n", "gone.fits: No such"):
        open("list", "w").write(text)
        refused(message, "--list", "list")


def photometry():
    image = IMAGE + render(header(SHAPE), SHAPE, position(150, 20))
    stored = 2.5 / np.log(10) * np.arcsinh((image - 3) / (2 * 40))
    cards = header(SHAPE, BSOFTEN=40.0, BOFFSET=3.0)
    close(plain(save("a.fits", stored, cards))[0].data, image, atol=1e-4)
    refused("cannot be an asinh", save("a.fits", image, cards))
    for key, value in ("MAGZPT", 25.0), ("ZEROPT", (25.0, "for 1 s")):
        files = [save(f"{t}.fits", image * t, header(SHAPE, EXPTIME=t, **{key: value}))
                 for t in (10, 40)]
        close(plain("--zero-point", 25, *files)[0].data, image)
    for cards, zero_point in (
            *((dict(MAGZPT=25.0, BUNIT=unit), 25) for unit in ("adu / s", "DN s**-1", "cps")),
            *((dict(MAGZP=(25.0, text)), 25) for text in ("the 1st pass", "clipped at 1 sigma")),
            *((dict(MAGZP=(25.0, text)), 30) for text in ("[ADU/s]", "1-second", "per second"))):
        out = plain(save("a.fits", IMAGE, header(SHAPE, EXPTIME=100.0, **cards)))
        assert out[0].header["MAGZP"] == zero_point, cards
    close(plain("--zero-point", 25, "--zero-point-per", "image", "10.fits")[0].data, 10 * image)
    for cards, gain in (dict(CCDGAIN=2.0), 2), (dict(GAIN=120, EGAIN=0.8), 0.8), \
            (dict(CCDGAIN=2.0, BUNIT="ELECTRONS"), 1), \
            (dict(BUNIT="electron / s", EXPTIME=50.0), 50), \
            (dict(CCDGAIN=2.0, BUNIT="ELECTRONS/S", EXPTIME=50.0), 50):
        close(plain(save("a.fits", IMAGE, header(SHAPE, **cards)))[0].header["GAIN"], gain)


def carried_cards():
    shared = dict(BMAJ=0.01, BMIN=0.005, BPA=-30.0, RESTFRQ=1420405752.0, PHOTPLAM=5300.5,
                  TELESCOP="St. John's 1.5 m", OBSERVER="x")
    files = [save(f"{i}.fits", noise(SHAPE, seed=i), header(SHAPE, PHOTFLAM=2e-19, RUN=i, **shared))
             for i in range(2)]
    out = plain("--keep-cards", "telescop,RUN", "--multiply", 4, *files)
    del shared["OBSERVER"]
    assert {key: out[0].header[key] for key in shared} == shared
    close(out[0].header["PHOTFLAM"], 5e-20)
    assert "RUN" not in out[0].header and "OBSERVER" not in out[0].header
    assert "its RUN differs" in out.messages
    verify("out.fits")


def poles():
    """A sharp star at the pole, near it, and on the rim."""
    cards = header((100, 100), (40, 90), 1800, 25)
    for offset, projection in itertools.product((0.3, 20), ("AIT", "SFL", "MOL", "CEA", "CAR")):
        star = position([100], [90 - offset / 2])
        save("a.fits", paint(cards, (100, 100), star, 1e5, 1.2), cards)
        out = coadd("--sky", "none", "--projection", projection, "--center", "0,80", "--size",
                    "730x90", "--scale", 1800, "a.fits")
        close(np.nansum(out[0].data), 1e5, 0.001)
        assert "get --kernel area" in out.messages
    cards = header(SHAPE, (180, 50), 1800, 25)
    save("a.fits", paint(cards, SHAPE, position([180.3], [50]), 1e5, 1.8), cards)
    for projection in "AIT", "MOL", "CAR":
        out = coadd("--sky", "none", "--projection", projection, "--center", "0,0", "--size",
                    "730x364", "--scale", 1800, "a.fits")
        close(np.nansum(out[0].data), 1e5, 0.001)
    # A flat sky stays flat, up to the pixels that are partly off it.
    out = coadd("--sky", "none", "--projection", "CEA", "--center", "0,80", "--size", "719x20",
                "--scale", 1800, save("a.fits", np.ones((100, 100)), header(
                    (100, 100), (40, 90), 1800, CTYPE1="RA---ZEA", CTYPE2="DEC--ZEA")))[0].data
    close(out[5:11], 1, 0.003)


def long_pixels():
    """At a latitude of 72 degrees, the rows of CEA are three pixels apart."""
    cards = header(SHAPE, (40, 72), 10, 25)
    for shift in 0, 0.7, 1.4:
        star = position([40], [72 + shift / 360])
        out = coadd("--sky", "none", "--projection", "CEA", "--scale", 10,
                    save("a.fits", paint(cards, SHAPE, star, 1e5, 2), cards))
        close(np.nansum(out[0].data), 1e5, 0.005)


def rough_and_inverted_maps():
    """One faint, sharp star must show that a map holds its noise."""
    cards, star = header(SHAPE), position([150], [20])
    model = paint(cards, SHAPE, star, 3000, 1.2)
    variances = (model + 25) * (1 + noise(SHAPE, 0.04, 2))
    options = "--kernel", "area", "--scale", 1.3, save("a.fits", model + IMAGE)
    wanted = measure(coadd(*options)[0], star)[0, 0]
    save("a.var.fits", variances)
    out = coadd(*options)
    close(measure(out[0], star)[0, 0], wanted, 0.005)
    assert "highest on the sources" not in out.messages
    assert "highest on the sources" in coadd("--weights", "weight", *options).messages


def declared_source_noise():
    """Each answer, against a map that seems to say the opposite."""
    model = paint(header(SHAPE), SHAPE, position([150], [20]), 3000, 2)
    save("a.var.fits", model + 25)
    for image, answer, is_split in (IMAGE, "auto", False), (IMAGE, "yes", True), \
            (IMAGE + model, "auto", True), (IMAGE + model, "no", False):
        save("a.fits", image)
        subprocess.run(f"coadd-plan --absolute-weights --source-noise {answer} a.fits >plan; "
                       "coadd-map --plan plan a.fits | kv-sort >sorted", shell=True, check=True)
        out = coadd("sorted")
        assert ("VARIANCE" in out) == is_split
        close(out["VARIANCE"].data if is_split else 1 / out["WEIGHT"].data, model + 25)
        if answer == "yes":
            close(out["WEIGHT"].data[model < 40], 1 / 25)


main(globals())
