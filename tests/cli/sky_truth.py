"""coadd against skies whose truth is known.  The argument names a check."""
import glob
import math
import subprocess

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

from sky_tools import (SIGMA, check_stars, close, coadd, header, lattice, main, noise, refused,
                       render, robust_sd, same, save, verify)

SHAPE = (200, 230)


def stack(count=6, center=(150, 20), scale=1.0, sky=100, **cards):
    random = np.random.default_rng(2)
    stars = lattice(header(SHAPE, center, scale), SHAPE)
    files = []
    for i in range(count):
        own = header(SHAPE, center, scale, random.uniform(0, 360), random.uniform(-9, 9, 2),
                     **cards)
        image = render(own, SHAPE, stars) + noise(SHAPE, seed=i) + sky * (1 + i / 10)
        files.append(save(f"frame{i}.fits", image, own))
    return files, stars


def kernels():
    files, stars = stack()
    assert abs(check_stars(coadd(*files)[0], stars) / SIGMA - 1) < 0.01
    for kernel in "lanczos4", "bilinear", "area":
        check_stars(coadd("--kernel", kernel, *files)[0], stars)
    # Lanczos2 shifts a star by up to 0.02 pixel, and nearest by 0.5; a stack averages that down.
    check_stars(coadd("--kernel", "lanczos2", *files)[0], stars)
    found = coadd("--kernel", "nearest", "--sky", "none", files[0])[0].data
    assert np.isin(found[np.isfinite(found)].round(1), fits.getdata(files[0]).round(1)).mean() > .99
    for combine in "mean", "median", "clipped":
        check_stars(coadd("--combine", combine, *files)[0], stars)


def lanczos_formula():
    image = noise((40, 50))
    save("a.fits", image, header(image.shape, shift=(0.25, -0.375)))
    save("grid.fits", image)
    for radius in 2, 3, 4:
        def weights(fraction):
            d = np.arange(1 - radius, radius + 1) - fraction
            return np.sinc(d) * np.sinc(d / radius) / (np.sinc(d) * np.sinc(d / radius)).sum()
        windows = np.lib.stride_tricks.sliding_window_view(image, (2 * radius, 2 * radius))
        wanted = np.full(image.shape, np.nan)
        wanted[radius:41 - radius, radius - 1:50 - radius] = np.einsum(
            "ijyx,y,x", windows, weights(0.625), weights(0.25))
        close(coadd("--grid", "grid.fits", "--sky", "none", "--kernel", f"lanczos{radius}",
                    "a.fits")[0].data, wanted, atol=1e-5)


def scales():
    files, stars = stack(2)
    for scale in 0.5, 1.3, 2:
        for kernel in "lanczos3", "area":
            out = coadd("--scale", scale, "--kernel", kernel, *files)
            check_stars(out[0], stars, radius=9 / scale + 1)
    flat = save("flat.fits", np.full(SHAPE, 3.0), header(SHAPE, angle=20, BUNIT="MJy/sr"))
    for scale in 0.4, 3, 12:
        for options, wanted in ((), 3), (("--conserve", "counts"), 3 * scale**2), \
                (("--conserve", "fixed"), 3 * scale**2):
            data = coadd("--sky", "none", "--scale", scale, *options, flat)[0].data
            close(data[np.isfinite(data)], wanted)


def weights_tell_the_noise():
    files = [save(f"n{i}.fits", noise(SHAPE, sigma, i), header(SHAPE, angle=40 * i, shift=(i, 0)))
             for i, sigma in enumerate([2, 3, 4, 5, 6])]
    for options in (), ("--combine", "mean"), ("--scale", 3), ("--scale", 3, "--kernel", "area"):
        out = coadd(*options, *files)
        ratio = robust_sd((out[0].data * np.sqrt(out["WEIGHT"].data))[out["DEPTH"].data == 5])
        assert 0.85 < ratio < 1.1, (options, ratio)


def drizzle():
    """Flux is kept at any scale, down to milliarcseconds, and with any pixfrac."""
    for scale in 1, 0.003:
        cards = header((60, 60), scale=scale, angle=33)
        image = np.zeros((60, 60))
        image[20:40, 20:40] = np.random.default_rng(0).uniform(0, 100, (20, 20))
        save("a.fits", image, cards)
        for ratio in 0.37, 1, 2.6:
            out = coadd("--sky", "none", "--kernel", "area", "--scale", scale * ratio, "a.fits")
            close(np.nansum(out[0].data), image.sum(), 2e-5)
        out = coadd("--sky", "none", "--kernel", "area", "--pixfrac", 0.4, "--conserve",
                    "brightness", "--scale", scale / 2, "a.fits")
        weights = out["WEIGHT"].data
        close(np.nansum(out[0].data * weights) / weights.sum(), image.mean(), 2e-5)
        close(weights.sum(dtype=float), image.size / image.var(), 2e-5)
        out = coadd("--kernel", "area", "--pixfrac", 0.1, "--scale", scale / 4, "a.fits")
        assert np.isfinite(out[0].data).sum() <= 4 * image.size


def awkward_places():
    for center in (0.001, -10), (359.999, 60), (77, 90), (200, -89.99):
        files, stars = stack(3, center)
        out = coadd(*files)
        assert max(out[0].data.shape) < 340
        check_stars(out[0], stars)


def frames():
    for cards in (dict(EQUINOX=1950.0), dict(RADESYS="FK5", EQUINOX=1975.0),
                  dict(RADESYS="FK4", EQUINOX=1900.0), dict(RADESYS="FK4-NO-E", EQUINOX=1950.0),
                  dict(EQUINOX=2000.0), dict(CTYPE1="GLON-TAN", CTYPE2="GLAT-TAN")):
        own = header(SHAPE, scale=0.4, angle=10, **cards)
        stars = lattice(own, SHAPE)
        save("a.fits", render(own, SHAPE, stars), own)
        out = coadd("--sky", "none", "--frame", "icrs", "a.fits")
        assert out[0].header["RADESYS"] == "ICRS"
        check_stars(out[0], stars)
    files, stars = stack(1, scale=0.4)
    for frame in "fk4", "fk5", "galactic":
        check_stars(coadd("--frame", frame, *files)[0], stars)
        verify("out.fits")
    cards = coadd("--frame", "ecliptic", *files)[0].header
    wanted = WCS(fits.getheader(files[0])).pixel_to_world(114.5, 99.5).barycentricmeanecliptic
    close([cards["CRVAL1"], cards["CRVAL2"]], [wanted.lon.deg, wanted.lat.deg], 0, 1e-6)


def grids():
    files, stars = stack(2)
    for code in "SIN", "STG", "ARC", "ZEA", "AIT", "CAR", "CEA", "MER", "MOL", "PAR", "SFL":
        out = coadd("--projection", code, "--center", "10:00:00,+20:00:00", "--size", "200x180",
                    "--scale", 0.9, *files)
        assert out[0].header["CTYPE1"] == "RA---" + code and out[0].data.shape == (180, 200)
        close(WCS(out[0].header).pixel_to_world_values(99.5, 89.5), (150, 20), 0, 1e-9)
        check_stars(out[0], stars, radius=10)
    template = fits.Header.fromstring(header((150, 170), angle=-25, scale=0.9).tostring())
    lines = [f"{key} = {value!r}" for key, value in template.items()]
    open("t.hdr", "w").write("\r\n".join(["SIMPLE = T", "NAXIS1 = 170", "NAXIS2=150", *lines]))
    out = coadd("--grid", "t.hdr", *files)
    assert out[0].data.shape == (150, 170)
    check_stars(out[0], stars, radius=8)
    same(coadd("--grid", save("t.fits", np.zeros((150, 170)), template), *files)[0].data,
         out[0].data)
    template.totextfile("t.head")
    assert min(coadd("--grid", "t.head", *files)[0].data.shape) > 230


def distortion():
    """A report against SWarp: SIP headers gave misaligned stacks."""
    stars = lattice(header(SHAPE), SHAPE)
    sip = dict(CTYPE1="RA---TAN-SIP", CTYPE2="DEC--TAN-SIP", A_ORDER=3, B_ORDER=3, A_2_0=2e-4,
               A_1_2=6e-7, B_0_2=-2e-4, B_1_1=1e-4)
    tpv = dict(CTYPE1="RA---TPV", CTYPE2="DEC--TPV", PV1_1=1.0, PV2_1=1.0, PV1_4=0.6, PV2_7=9.0)
    for cards in sip, tpv:
        own = header(SHAPE, angle=30, **cards)
        image = render(own, SHAPE, stars)
        if cards is tpv:
            own.update(CTYPE1="RA---TAN", CTYPE2="DEC--TAN")
        out = coadd("--sky", "none", save("a.fits", image, own))
        check_stars(out[0], stars, radius=9)
        same(coadd("--sky", "none", "--grid", "a.fits", "a.fits")[0].data, image.astype("f4"))
        verify("out.fits")


def whole_sky():
    """Every pixel of the result holds the value of its own direction, up to seams and poles."""
    def field(cards, shape):
        lon, lat = np.radians(WCS(cards).pixel_to_world_values(*np.indices(shape)[::-1]))
        return np.cos(lat) * np.cos(lon - 1) + np.sin(lat)
    cards = header((180, 360), (0, 0), 3600, CTYPE1="RA---CAR", CTYPE2="DEC--CAR", BUNIT="K")
    save("a.fits", field(cards, (180, 360)), cards)
    for options in (), ("--projection", "MOL", "--center", "90,0"), \
            ("--projection", "ZEA", "--center", "10,-90", "--size", 150):
        for kernel in "bilinear", "area":
            out = coadd("--sky", "none", "--kernel", kernel, *options, "a.fits")[0]
            wanted = field(out.header, out.data.shape)
            assert np.nanmax(abs(out.data - wanted)) < 0.02, options
            assert np.isfinite(out.data).sum() > 0.95 * np.isfinite(wanted).sum(), options


def statistics():
    random = np.random.default_rng(3)
    shape, count = (70, 70), 9
    values = random.normal(20, 4, (count, *shape)).astype("f4")
    values[random.random(values.shape) < 0.05] += 300
    values[random.random(values.shape) < np.linspace(0, 1, 70)] = np.nan
    variances = random.uniform(4, 30, values.shape).astype("f4")
    files = [save(f"{i}.fits", values[i], header(shape, GAIN=2.0)) for i in range(count)]
    for i in range(count):
        save(f"{i}.var.fits", variances[i])
    f = values.astype(float)
    v = np.where(np.isnan(f), np.nan, variances)
    n, w, m = np.isfinite(f).sum(0), 1 / v, np.nanmedian(f, 0)
    keep = np.isfinite(f)
    median_variance = np.where(n <= 2, np.nansum(v, 0) / n**2, np.pi / 2 * (
        n / np.nansum(np.sqrt(w), 0))**2 / (n + np.where(n % 2, np.pi / 2 - 1, np.pi - 2)))
    mu = np.sqrt(2) * np.vectorize(lambda k: math.gamma((k + 1) / 2) / math.gamma(k / 2))(
        np.maximum(n, 1))
    chi = np.sqrt(np.nansum(w * f * f, 0))
    wanted = {
        "weighted": (np.nansum(w * f, 0) / np.nansum(w, 0), np.nansum(w, 0), n),
        "mean": (np.nanmean(f, 0), n**2 / np.nansum(v, 0), n),
        "sum": (np.nansum(f, 0), 1 / np.nansum(v, 0), n),
        "median": (m, 1 / median_variance, n),
        "clipped": (np.nansum(w * f * keep, 0) / np.nansum(w * keep, 0), np.nansum(w * keep, 0),
                    keep.sum(0)),
        "min": (np.nanmin(f, 0), np.nansum(w * (f == np.nanmin(f, 0)), 0), n),
        "max": (np.nanmax(f, 0), np.nansum(w * (f == np.nanmax(f, 0)), 0), n),
        "chi-square": (chi / np.sqrt(n), 1, n),
        "chi-mean": ((chi - mu) / np.sqrt(n - mu**2), 1, n)}
    for name, (value, weight, depth) in wanted.items():
        limits = ("--clip-sigma", 1000) if name == "clipped" else ()
        out = coadd("--sky", "none", "--absolute-weights", "--combine", name, *limits, *files)
        same(out["DEPTH"].data, depth)
        close(out[0].data, np.where(depth > 0, value, np.nan), atol=1e-5)
        close(out["WEIGHT"].data, np.where(depth > 0, weight, 0))


def clipping_formula():
    """Within one block and away from its edges, on top of the sky that the mesh leaves."""
    random = np.random.default_rng(3)
    values = random.normal(0, 4, (7, 64, 64)) + 300 * (random.random((7, 64, 64)) < 0.05)
    values[:, 20:40, 20:23] += random.uniform(0, 900, (7, 1, 1))
    values[random.random(values.shape) < np.linspace(0, 0.8, 64)] = np.nan
    files = [save(f"{i}.fits", values[i], header((64, 64), GAIN=2.0)) for i in range(7)]
    alone = [coadd("--grid", name, name) for name in files]
    f = np.array([out[0].data for out in alone], float)
    w = np.array([out["WEIGHT"].data for out in alone], float)
    n, rising = np.isfinite(f).sum(0), np.sort(f, 0)
    low, high = (np.take_along_axis(rising, i[None], 0)[0] for i in ((n - 1) // 2, n // 2))
    m = np.where(n == 2, np.where(abs(low) < abs(high), low, high), (low + high) / 2)
    near = np.lib.stride_tricks.sliding_window_view(np.pad(m, 2), (5, 5))
    step = np.nanmax(abs(near - m[..., None, None]), (2, 3))
    v = np.where(np.isnan(f), np.nan, 1 / w + abs(m) / 2)
    sigma = 4 * np.sqrt(np.where(n == 2, np.nansum(v, 0), v))
    keep = (abs(f - m) <= sigma + 0.3 * abs(m) + 1.5 * np.maximum(step - sigma, 0)) \
        | (n != 2) & ((f == low) | (f == high))
    out, inner = coadd("--combine", "clipped", *files), np.s_[2:-2, 2:-2]
    same(out["DEPTH"].data[inner], keep.sum(0)[inner])
    same(out["CLIPPED"].data[inner], (n - keep.sum(0))[inner])
    close(out[0].data[inner], (np.nansum(w * f * keep, 0) / (w * keep).sum(0))[inner], atol=1e-5)


def clipping_needs_no_gain():
    images = [noise((60, 60), seed=i) for i in range(5)]
    images[2][30, 30] = 1000
    out = coadd("--combine", "clipped", *[save(f"{i}.fits", images[i]) for i in range(5)])
    assert abs(out[0].data[30, 30]) < 10 and out["DEPTH"].data[30, 30] == 4


def mesh():
    y, x = np.indices((600, 700))
    sky = 500 + 0.01 * x - 0.004 * y + 2 * np.sin(x / 400) * np.cos(y / 500)
    cards = header(sky.shape)
    scatter = noise(sky.shape)
    image = sky + scatter + render(cards, sky.shape, lattice(cards, sky.shape, 70), 3000)
    for data in image, image.round().astype("i2"):
        out = coadd("--table", "t.tsv", save("a.fits", data, cards))
        assert np.sqrt(np.mean((data - out[0].data - sky)**2)) < 0.05 * 5
        assert "extended" not in out.messages
        close(float(open("t.tsv").readlines()[1].split()[4]), 5, 0.03)
    galaxy = 40 * np.exp(-np.hypot(x - 330, y - 280) / 70)
    assert "extended source" in coadd(save("a.fits", image + galaxy, cards)).messages


def match():
    """Nine frames, each with its own plane, of a galaxy that is larger than any."""
    def galaxy(cards, shape):
        ra, dec = WCS(cards).pixel_to_world_values(*np.indices(shape)[::-1])
        return 200 * np.exp(-np.hypot((ra - 150) * 0.94, dec - 20) * 3600 / 90)
    random, files = np.random.default_rng(4), []
    y, x = np.indices(SHAPE)
    for i in range(9):
        cards = header(SHAPE, angle=random.uniform(-15, 15), shift=(i % 3 * 140 - 140,
                                                                    i // 3 * 120 - 120))
        plane = random.normal(300, 30) + random.normal(0, 0.05) * x + random.normal(0, 0.05) * y
        files.append(save(f"{i}.fits", galaxy(cards, SHAPE) + plane + noise(SHAPE, 1, i), cards))
    out = coadd("--sky", "match", *files)[0]
    y, x = np.nonzero(np.isfinite(out.data))
    residual = (out.data - galaxy(out.header, out.data.shape))[y, x]
    terms = np.c_[np.ones(len(x)), x, y]
    residual -= terms @ np.linalg.lstsq(terms, residual, rcond=None)[0]
    assert residual.std() < 1
    assert abs(residual[np.hypot(x - x.mean(), y - y.mean()) < 80].mean()) < .1
    # Reports against reproject: one image must come through unchanged.
    same(coadd("--sky", "match", "--grid", files[0], files[0])[0].data, fits.getdata(files[0]))
    assert "2 groups" in coadd("--sky", "match", files[0], files[8]).messages


def deep_match():
    """So many frames that each is compared with only some, in two stacks that one frame joins."""
    shape, random = (48, 48), np.random.default_rng(6)
    levels = random.normal(300, 30, 161)
    files = [save(f"{i}.fits", noise(shape, 1, i) + level,
                  header(shape, shift=(0 if i == 160 else 30 if i % 2 else -30, 0)))
             for i, level in enumerate(levels)]
    high, low = (coadd("--sky", "match", "--combine", name, *files) for name in ("max", "min"))
    assert "groups" not in high.messages
    assert abs(high[0].data - levels.mean()).max() < 6 > abs(low[0].data - levels.mean()).max()


def tiles():
    files, _ = stack(3)
    whole = coadd("--size", "410x300", *files)
    subprocess.run(["coadd", "--size", "410x300", "--tile", "150x110", "--overlap", "21", *files,
                    "-o", "t.fits"], check=True)
    for row in range(4):
        for column in range(4):
            part = np.s_[row * 89:row * 89 + 110, column * 129:column * 129 + 150]
            name = f"t-{column + 1}-{row + 1}.fits"
            if not np.isfinite(whole[0].data[part]).any():
                assert subprocess.run(["test", "-e", name]).returncode == 1
                continue
            for ours, theirs in zip(fits.open(name), whole):
                same(ours.data, theirs.data[part])
                close(WCS(ours.header).pixel_to_world_values(0, 0),
                      WCS(theirs.header).pixel_to_world_values(column * 129, row * 89), 1e-13)
            verify(name)
    names = sorted(glob.glob("t-*.fits"), reverse=True)
    joined = coadd("--join", *names, output="joined.fits")
    verify("joined.fits")
    assert len(joined) == len(whole) and joined[0].header["NCOMBINE"] == 3
    for ours, theirs in zip(joined, whole):
        same(ours.data, theirs.data[:, :ours.data.shape[1]])
        assert ours.header["CRPIX1"] == theirs.header["CRPIX1"]
    assert np.isfinite(joined[0].data).sum() == np.isfinite(whole[0].data).sum()
    for result, picture in (names, "tiles.png"), (["joined.fits"], "joined.png"):
        subprocess.run(["kv-plot", "--bare", *result, "-o", picture], check=True)
    assert open("tiles.png", "rb").read() == open("joined.png", "rb").read()
    refused("is not a tile of the same image", "--join", *names, files[0])
    with fits.open("t-2-2.fits", "update") as hdus:
        hdus[0].data += 1
    refused("disagrees with a tile", "--join", *names)


def headers():
    files = [save(f"é {i}.fits", noise((50, 50), seed=i),
                  header((50, 50), GAIN=2.0, EXPTIME=30.0, BUNIT="adu", FILTER="V", OBJECT="it's"))
             for i in range(5)]
    for combine, gain in ("mean", 10), ("sum", 2), ("median", 20 / np.pi):
        cards = coadd("--combine", combine, *files)[0].header
        close([cards["GAIN"], cards["EXPTIME"], cards["NCOMBINE"]], [gain, 150, 5])
        assert (cards["BUNIT"], cards["FILTER"], cards["OBJECT"]) == ("adu", "V", "it's")
        assert r"input \xc3\xa9 4.fits[0]" in cards["HISTORY"]
        verify("out.fits")
    both = coadd(*files)
    alone = coadd("--weight-file", "out.weight.fits", *files)
    assert len(alone) == 1 and len(fits.open("out.weight.fits")) == 1
    same(alone[0].data, both[0].data)
    same(fits.getdata("out.weight.fits"), both["WEIGHT"].data)
    verify("out.fits", "out.weight.fits")
    tiny = save("tiny.fits", noise((50, 50), 1e-21), header((50, 50), BUNIT="erg/s"))
    refused("--multiply 1e21", tiny)
    out = coadd("--multiply", "1e21", tiny)
    assert out[0].header["BUNIT"] == "1e-21 erg/s"
    close(out["WEIGHT"].data, 1, 0.1)


main(globals())
