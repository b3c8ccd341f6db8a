"""Inputs as surveys ship them, and as they should not.  The argument names a check."""
import glob
import os
import subprocess

import numpy as np
from astropy.io import fits

from sky_tools import close, coadd, header, main, noise, refused, same, save

SHAPE = (60, 80)
COUNTS = np.random.default_rng(0).integers(1, 200, SHAPE)


def plain(*arguments):
    return coadd("--sky", "none", *arguments)


def shell(command):
    subprocess.run(command, shell=True, check=True)


def extensions(path, *hdus, **primary):
    first = fits.PrimaryHDU(header=fits.Header(primary))
    fits.HDUList([first, *hdus]).writeto(path, overwrite=True)
    return path


def chip(data, name=None, **options):
    return fits.ImageHDU(np.asarray(data, "f4"), header(SHAPE, **options), name=name)


def table():
    rows = [line.rstrip("\n").split("\t") for line in open("t.tsv")]
    return {name: [row[i] for row in rows[1:]] for i, name in enumerate(rows[0])}


def encodings():
    for kind in "u1", "i2", "u2", "i4", "u4", "i8", "f4":
        same(plain(save("a.fits", COUNTS.astype(kind)))[0].data, COUNTS)
    holed = np.where(COUNTS == 7, np.nan, COUNTS)
    fits.writeto("a.fits", np.where(COUNTS == 7, np.inf, COUNTS), header(SHAPE), overwrite=True)
    same(plain("a.fits")[0].data, holed)
    same(plain(save("a.fits", np.where(COUNTS == 7, -np.inf, COUNTS)))[0].data, holed)
    save("b.fits", COUNTS.astype("i2"))
    with fits.open("b.fits", "update", do_not_scale_image_data=True) as hdus:
        hdus[0].header.update(BLANK=7, BSCALE=0.5, BZERO=10.0)
    save("c.fits", holed)
    shell("fpack b.fits && fpack -g -q 0 c.fits && gzip -k b.fits && bzip2 -k b.fits && "
          "gzip -k c.fits.fz && (head -c 3000 c.fits | bzip2; tail -c +3001 c.fits | bzip2) >d.bz2")
    for name in "b.fits", "b.fits.fz", "b.fits.gz", "b.fits.bz2":
        same(plain(name)[0].data, holed / 2 + 10)
    for name in "c.fits.fz", "c.fits.fz.gz", "d.bz2":
        same(plain(name)[0].data, holed)
    radio = header(SHAPE, CTYPE3="FREQ", CRVAL3=1.4e9, CTYPE4="STOKES", CD3_3=1e6, WCSAXES=4)
    same(plain(save("a.fits", holed[None, None], radio))[0].data, holed)
    refused("a.fits: is a cube of 2 planes", save("a.fits", [holed, holed], radio))


def names():
    for name in "a[1].fits", "f.fit+1", "!x.fits", " lead.fits", "~.fits", "stdin", "@at.fits", \
            "b.fits[0]", "$(x) 'y'.fits":
        os.rename(save("made.fits", COUNTS * 1.0), name)
        same(plain(name)[0].data, COUNTS)
    save("p q.fits", COUNTS * 1.0)
    extensions("m.fits", chip(COUNTS * 2), chip(COUNTS * 4))
    for text in "p q.fits\nm.fits[2]\n", "\ufeff# night 1\r\n\r\n p q.fits \r\nm.fits[2]", \
            "stdin\tm.fits[2] # two":
        open("list", "w", newline="").write(text)
        same(plain("--combine", "sum", "@list")[0].data, COUNTS * 5)
    refused("m.fits: HDU 0 is not an image", "m.fits[0]")
    refused("m.fits: HDU 3 is not an image", "m.fits[3]")
    refused("m.fits: is named twice", "m.fits", "m.fits[1]")
    shell("gzip -c m.fits >gone.fits.gz")
    refused("gone.fits: No such file", "gone.fits")


def dead_detectors():
    """A report against SWarp: a set with dead CCDs aborted."""
    good = noise(SHAPE)
    extensions("m.fits", chip(good), fits.ImageHDU(), chip(np.zeros(SHAPE)),
               chip(np.full(SHAPE, np.nan)), fits.ImageHDU(good),
               fits.BinTableHDU.from_columns([fits.Column("x", "E", array=[1])]))
    out = plain("--table", "t.tsv", "m.fits")
    same(out[0].data, good.astype("f4"))
    assert all(f"m.fits[{i}]" in out.messages for i in (2, 3, 4, 5)), out.messages
    assert table()["state"] == ["used", "constant", "empty"]


def space_telescope():
    """A report against Montage: an empty primary HDU, and dark borders."""
    image = COUNTS * 1.0
    image[:, :3] = 1e-7
    flags = np.zeros(SHAPE, "i4")
    flags[10, 10], flags[20, 20] = 1 << 30 | 1, 4
    extensions("j.fits", chip(image, "SCI"), chip(np.full(SHAPE, 2.0), "ERR"),
               fits.ImageHDU(flags, name="DQ"), chip(image, "VAR_POISSON"), FILTER="F200W")
    out = plain("--blank", "-1e-3,1e-3", "--weight-extension", "ERR", "--mask-extension", "DQ",
                "--mask-bits", 1, "j.fits")
    image[:, :3] = image[10, 10] = np.nan
    same(out[0].data, image)
    same(out["WEIGHT"].data, np.isfinite(image) / 4)
    assert out[0].header["FILTER"] == "F200W" and plain("j.fits")["DEPTH"].data.max() == 1
    out = plain("--mask-extension", "none", "--trim", "1,2,3,4", "j.fits")
    assert np.isfinite(out[0].data).sum() == 77 * 53
    assert np.isnan(plain("--trim", "0,0,0,4", "j.fits")[0].data[-4:]).all()


def maps():
    variance = np.where(np.indices(SHAPE)[1] < 20, 100.0, 25.0)
    image = noise(SHAPE, 1) * np.sqrt(variance)
    save("a.fits", image)
    for suffix, values in (".weight", 1 / variance), ("_wht", 1 / variance), (".var", variance), \
            (".rms", np.sqrt(variance)):
        wanted = 1 / variance
        values[5, 5], values[6, 6], values[7, 7] = np.nan, 0, -1
        wanted[5, 5] = wanted[6, 6] = wanted[7, 7] = 0
        fits.writeto(f"a{suffix}.fits", values.astype("f4"))
        out = plain("--absolute-weights", *glob.glob("a*.fits"))
        close(out["WEIGHT"].data, wanted)
        same(out[0].data, np.where(wanted > 0, image.astype("f4"), np.nan))
        os.remove(f"a{suffix}.fits")
        variance[5, 5] = variance[6, 6] = variance[7, 7] = 100
    save("a.iv.fits", 1234 / variance)
    out = plain("--mesh", 20, "--weight-suffix", ".iv.fits", "a.fits", "a.iv.fits")
    close(out["WEIGHT"].data, 1 / variance, 0.12)
    save("a.mask.fits", (COUNTS == 9).astype("u1"))
    same(np.isnan(plain("a.fits", "a.mask.fits")[0].data), COUNTS == 9)
    refused("a.mask.fits: is named like", "a.mask.fits")
    refused("a.other.fits is missing", "--weight-suffix", ".other.fits", "a.fits")
    save("a.weight.fits", np.ones((60, 81)))
    refused("a.weight.fits[0] has 81 x 60", "a.fits")
    assert plain("--weights", "none", "a.fits", "a.weight.fits")["DEPTH"].data.max() == 1


def odd_map_names():
    save("a.fits", noise(SHAPE))
    for suffix in ".wt.fits", "-weight.fits", "_err.fits", ".weight.fit", ".WEIGHT.FITS":
        name = save("a" + suffix, np.full(SHAPE, 0.01))
        refused(f"{name}: ", "a.fits", name)
        refused("--weight-suffix", name, "a.fits")
        out = plain("--absolute-weights", "--weight-suffix", suffix, "--weights", "variance",
                    "a.fits", name)
        close(out["WEIGHT"].data, 100)
    refused("--mask-suffix .mask.fts", "a.fits", save("a.mask.fts", np.ones(SHAPE)))
    assert plain("a.fits", save("b_exp.fits", noise(SHAPE, seed=1)))["DEPTH"].data.min() == 2


def kinds_of_map():
    image = noise(SHAPE)
    for name, value, cards in ("UNCERTAINTY", 5, {}), ("STDEV", 5, {}), ("WGT", 0.04, {}), \
            ("UNCERT", 25, dict(UTYPE="VarianceUncertainty")), \
            ("UNCERT", 0.04, dict(UTYPE="InverseVariance")):
        extensions("m.fits", chip(image), chip(np.full(SHAPE, value), name, **cards),
                   chip(COUNTS, "BKG"))
        out = plain("--absolute-weights", "--weight-extension", name, "m.fits")
        same(out[0].data, image.astype("f4"))
        close(out["WEIGHT"].data, 0.04)
    save("a.fits", image)
    for suffix, value in ("-unc.fits", 5.0), (".err.fits", 5.0), ("-var.fits", 25.0):
        save("a" + suffix, np.full(SHAPE, value))
        close(plain("--absolute-weights", "--weight-suffix", suffix, "a.fits")["WEIGHT"].data, 0.04)


def variance_under_kernel():
    variance = np.ones(SHAPE)
    variance[30, 40] = 9
    save("a.var.fits", variance)
    save("a.fits", noise(SHAPE), header(SHAPE, shift=(0.5, 0.5)))
    save("grid.fits", variance)
    weights = plain("--absolute-weights", "--grid", "grid.fits", "a.fits")["WEIGHT"].data
    wanted = np.zeros(SHAPE)
    wanted[2:-3, 2:-3] = 1
    wanted[27:33, 37:43] = 1 / 9
    close(weights, wanted)


def outliers():
    """A report against SWarp: one extension's weights were rescaled wildly, in silence."""
    for i in range(5):
        save(f"{i}.fits", noise(SHAPE, 5, i) + 100)
        save(f"{i}.weight.fits", np.full(SHAPE, 4.0 if i == 3 else 0.04))
    save("5.fits", noise(SHAPE, 50) + 3000)
    out = coadd("--table", "t.tsv", *[f"{i}.fits" for i in range(6)])
    for text in "3.fits[0]: its weight scale", "5.fits[0]: its noise", "5.fits[0]: its sky":
        assert text in out.messages, out.messages
    assert len(out.messages.splitlines()) == 3
    close(np.array(table()["weight_scale"], float), [1, 1, 1, 0.01, 1, np.nan], 0.1)
    close(np.array(table()["sky"], float), [100] * 5 + [3000], 0.01)


def flux_scales():
    save("a.fits", COUNTS * 1.0, header(SHAPE, FLXSCALE=2.0, MAGZP=25.0, ZP=20.0))
    save("b.fits", COUNTS * 10.0, header(SHAPE, FLXSCALE=0.2, MAGZP=27.5, ZP=22.5))
    close(plain("a.fits", "b.fits")[0].data, 2 * COUNTS)
    out = plain("--zero-point", 30, "a.fits", "b.fits")[0]
    close(out.data, 100 * COUNTS)
    assert out.header["MAGZP"] == 30
    close(plain("--zero-point", 20, "--zero-point-card", "ZP", "a.fits", "b.fits")[0].data, COUNTS)
    refused("c.fits: has no zero point", "--zero-point", 30, save("c.fits", COUNTS * 1.0))
    out = plain(save("d.fits", COUNTS * 1.0, header(SHAPE, FLXSCALE=0.0)))
    same(out[0].data, COUNTS)
    assert "FLXSCALE is 0" in out.messages


def zero_points():
    save("a.fits", COUNTS * 1.0, header(SHAPE, PHOTZP=30.0, MAGZP=25.0))
    close(plain("--zero-point", 25, "a.fits")[0].data, COUNTS)
    save("a.fits", COUNTS * 1.0, header(SHAPE, FLXSCALE=1.0, MAGZP=25.0))
    save("b.fits", COUNTS * 2.0, header(SHAPE, FLXSCALE=1.0, MAGZP=25.75))
    assert "zero points run from 25 to 25.75" in plain("a.fits", "b.fits").messages

    def magnitude(hdu):
        return hdu.header["MAGZP"] - 2.5 * np.log10(np.nansum(hdu.data))
    wanted = 25 - 2.5 * np.log10(COUNTS.sum())
    save("fine.fits", COUNTS * 1.0, header(SHAPE, MAGZP=25.0, BUNIT="MJy/sr"))
    save("coarse.fits", COUNTS.reshape(30, 2, 40, 2).mean((1, 3)),
         header((30, 40), scale=2, MAGZP=25 - 2.5 * np.log10(4), BUNIT="MJy/sr"))
    on_coarse = "--kernel", "area", "--grid", "coarse.fits", "fine.fits"
    close(magnitude(plain(*on_coarse)[0]), wanted)
    out = plain("--zero-point", 30, *on_coarse, "coarse.fits")[0]
    close(magnitude(out), wanted)
    assert out.header["MAGZP"] == 30 and "BUNIT" not in out.header


def sdss():
    """A report against Montage: fluxes were ten times off."""
    cards = header(SHAPE, SOFTBIAS=1000, CAMCOL=3, RUN=94, EXPTIME="53.9", FILTER="r")
    save("raw.fit", (COUNTS + 1000).astype("u2"), cards)
    same(plain("raw.fit")[0].data, COUNTS)
    save("fpC.fit.gz", (COUNTS + 1000).astype("u2"), cards + fits.Header(dict(FLUX20=2000.0)))
    cards.update(NMGY=0.005, BUNIT="nanomaggy")
    fits.HDUList([fits.PrimaryHDU((COUNTS / 200).astype("f4"), cards),
                  fits.ImageHDU(np.ones(80))]).writeto("frame.fits")
    out = plain("fpC.fit.gz", "frame.fits")[0]
    close(out.data, COUNTS / 200)
    assert (out.header["BUNIT"], out.header["MAGZP"]) == ("nanomaggy", 22.5)
    close(out.header["EXPTIME"], 107.8)
    assert "the others get 1" not in plain("fpC.fit.gz", "frame.fits").messages
    refused("frame.fits: its unit is 'nanomaggy'", "raw.fit", "frame.fits")


def head_files():
    truth = [header(SHAPE, angle=20 + 5 * i, PV1_1=1.0, PV2_1=1.0, PV1_7=5.0, FLXSCALE=2.0)
             for i in range(2)]
    images = [noise(SHAPE, seed=i).astype("f4") for i in range(2)]
    extensions("right.fits", *[fits.ImageHDU(*pair) for pair in zip(images, truth)])
    extensions("wrong.fits", *[chip(image, center=(151, 21), PV2_4=50.0, CDELT1=2.0)
                               for image in images])
    blocks = ["COMMENT   Université\n" + cards.tostring("\n", padding=False) + "\n"
              for cards in truth]
    open("wrong.head", "w").write("".join(blocks))
    same(coadd("wrong.fits")[0].data, coadd("right.fits")[0].data)
    same(coadd("wrong.fits[2]")[0].data, coadd("right.fits[2]")[0].data)
    open("wrong.head", "w").write(blocks[0])
    refused("wrong.head: has 1 headers", "wrong.fits")
    open("wrong.head", "w").write("CRVAL1 = 150,5\nEND\nCRVAL1 = 1\nEND\n")
    refused("CRVAL1 is '150,5'", "wrong.fits")


def old_headers():
    image = noise(SHAPE)
    wanted = coadd(save("a.fits", image, header(SHAPE, angle=30)))[0].data
    c, s = np.cos(np.radians(30)), np.sin(np.radians(30))
    base = header(SHAPE, CDELT1=-1 / 3600, CDELT2=1 / 3600)
    del base["CD?_?"]
    for cards in (dict(CROTA2=-30.0), dict(CROTA2=-30.0, CRVAL1="150.0", CUNIT1="DEGREE"),
                  dict(PC001001=c, PC001002=-s, PC002001=s, PC002002=c),
                  dict(CROTA2=-30.0, CTYPE1="RA---TPV", CTYPE2="DEC--TPV")):
        own = base.copy()
        own.update(cards)
        close(coadd(save("a.fits", image, own))[0].data, wanted, atol=0.03)
    bent = dict(PV1_1=1.0, PV2_1=1.0, PV1_4=2.0)
    wanted = coadd(save("a.fits", image, header(SHAPE, angle=30, **bent)))[0].data
    for cards in dict(CROTA2=-30.0), dict(PC1_1=c, PC1_2=-s, PC2_1=s, PC2_2=c):
        own = base + fits.Header({**bent, **cards})
        close(coadd(save("a.fits", image, own))[0].data, wanted, atol=0.03)
    refused("a.fits: its WCS has no scale", save("a.fits", image, header(SHAPE, CD2_2=0.0)))
    turned = header(SHAPE, angle=90, PC1_1=0.0, PC1_2=1.0, PC2_1=-1.0, PC2_2=0.0)
    assert plain(save("a.fits", image, turned))[0].data.shape == SHAPE[::-1]
    save("a.fits", image, header(SHAPE, A_ORDER=2, B_ORDER=2, A_2_0=1e-3))
    assert "CTYPE lacks -SIP" in plain("a.fits").messages
    open("a.head", "w").write("CTYPE1 = 'RA---TAN'\n")
    same(plain("a.fits")[0].data, image.astype("f4"))
    os.remove("a.head")


def careless():
    save("a.fits", noise(SHAPE), header(SHAPE, FILTER="r", BUNIT="adu"))
    first = coadd("a.fits", output="old.fits")
    refused("old.fits: is an earlier output", "a.fits", "old.fits")
    again = plain("--restack", "old.fits")
    for before, after in zip(first, again):
        close(after.data, before.data)
    save("g.fits", noise(SHAPE, seed=1), header(SHAPE, FILTER="R"))
    refused("g.fits: its filter is 'R', but that of a.fits is 'r'", "a.fits", "g.fits")
    assert "FILTER" not in coadd("--mix-filters", "a.fits", "g.fits")[0].header
    save("u.fits", noise(SHAPE, seed=2), header(SHAPE, BUNIT="MJy/sr"))
    refused("u.fits: its unit is 'MJy/sr'", "a.fits", "u.fits")
    assert "BUNIT" not in coadd("--mix-units", "a.fits", "u.fits")[0].header
    save("m.fits", noise(SHAPE, seed=3), header(SHAPE, BUNIT="mJy/sr"))
    refused("m.fits: its unit is 'mJy/sr'", "u.fits", "m.fits")
    save("n.fits", noise(SHAPE, seed=4))
    assert "1 of 2 images name no unit" in coadd("n.fits", "u.fits").messages
    for band, cards in ("g", dict(BAND=1, FILTER="g")), ("F555W", dict(FILTNAM1="F555W")), \
            ("F814W", dict(FILTER1="CLEAR1L", FILTER2="F814W")), \
            ("F150W2+F162M", dict(FILTER="F150W2", PUPIL="F162M")), \
            ("F200W", dict(FILTER="F200W", PUPIL="CLEAR")):
        save("b.fits", noise(SHAPE, seed=1), header(SHAPE, **cards))
        refused(f"b.fits: its filter is '{band}'", "a.fits", "b.fits")


def bad_files():
    good = [save(f"{i}.fits", noise(SHAPE, seed=i)) for i in range(3)]
    wanted = coadd(*good)[0].data
    save("whole.fits", noise(SHAPE, seed=9))
    extensions("two.fits", chip(noise(SHAPE, seed=7)), chip(noise(SHAPE, seed=8)))
    shell("head -c 9000 whole.fits >cut.fits; head -c -1000 whole.fits >tail.fits; "
          "head -c 27000 two.fits >header.fits; gzip -c whole.fits | head -c 9000 >cut.fits.gz; "
          "bzip2 -c whole.fits | head -c 9000 >cut.fits.bz2; echo hello >text.fits; "
          ": >empty.fits; sed 's/^\\(SIMPLE  = *\\)T/\\1F/' whole.fits >idR.fits")
    fits.writeto("lost.fits", noise(SHAPE))
    save("stray.fits", noise(SHAPE), header(SHAPE, (160, 20)))
    save("antipode.fits", noise(SHAPE), header(SHAPE, (330, -20)))
    save("huge.fits", noise(SHAPE), header(SHAPE, scale=500))
    for name, text in [("cut.fits", "cut"), ("tail.fits", "cut"), ("header.fits", "cut"),
                       ("cut.fits.gz", "cut"), ("cut.fits.bz2", "cut"), ("text.fits", "not a FITS"),
                       ("empty.fits", "empty"), ("idR.fits", "SIMPLE = F"),
                       ("lost.fits", "no celestial WCS"), ("stray.fits", "blow the grid up"),
                       ("antipode.fits", "blow the grid up"), ("huge.fits", "blow the grid up")]:
        refused(f"coadd: {name}: ", name, *good)
        refused(text, *good, name)
        out = coadd("--skip-bad", *good, name)
        assert f"skipped: {name}" in out.messages
        same(out[0].data, wanted)
    assert "outside the grid" in coadd("--grid", good[0], *good, "stray.fits").messages
    refused("stray.fits: lies outside the grid", "--grid", good[0], "stray.fits")
    refused("too many for one file", "--scale", 0.0003, *good)
    refused("no good pixel", save("nan.fits", np.full(SHAPE, np.nan)))


main(globals())
