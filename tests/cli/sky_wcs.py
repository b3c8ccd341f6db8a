"""Every form of WCS, against astropy.  The argument names a check."""
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import PRJ_CODES, WCS, DistortionLookupTable

from sky_tools import (as_astropy_means, close, coadd, header, main, noise, refused, same, save,
                       verify)

SHAPE = (60, 80)
IMAGE = noise(SHAPE).astype("f4")
AS_IT_IS = "--sky", "none", "--conserve", "brightness", "--kernel", "bilinear"


def plain(*arguments):
    return coadd("--sky", "none", *arguments)


def origins(hdus, *options):
    """Fill an image with its own x, then y: the result shows where its pixels came from."""
    found = []
    for ramp in np.indices(SHAPE, "f4")[::-1]:
        hdus[0].data = ramp
        hdus.writeto("ramp.fits", overwrite=True, output_verify="ignore")
        out = coadd(*AS_IT_IS, *options, "ramp.fits")[0]
        found.append(out.data)
    y, x = np.nonzero(np.isfinite(found[0]))
    return (found[0][y, x], found[1][y, x]), WCS(out.header).pixel_to_world_values(x, y), out


def misplacement(hdus, wcs, *options):
    """In pixels of the result."""
    pixels, world, out = origins(hdus, *options)
    assert len(world[0]) > 0.7 * IMAGE.size
    wanted = wcs.all_pix2world(*pixels, *[0] * (wcs.naxis - 2), 0)
    return SkyCoord(wanted[wcs.wcs.lng], wanted[wcs.wcs.lat], unit="deg").separation(
        SkyCoord(*world, unit="deg")).deg.max() / out.header["CD2_2"]


def variant(**cards):
    """A header with CDELT, and with these cards; None removes one."""
    own = header(SHAPE, CDELT1=-0.01, CDELT2=0.01)
    del own["CD?_?"]
    own.update(cards)
    return fits.Header([card for card in own.cards if cards.get(card.keyword, 0) is not None])


def check(cards, *options, means=None):
    own = variant(**cards)
    wcs = WCS(own if means is None else variant(**means))
    error = misplacement(fits.HDUList([fits.PrimaryHDU(IMAGE, own)]), wcs, *options)
    assert error < 0.003, (cards, error)


def matrix(form, scale):
    return {form.format(i + 1, j + 1): scale * value
            for (i, j), value in np.ndenumerate([[0.8, 0.5], [-0.6, 0.9]])}


def axes(code):
    return dict(CTYPE1="RA---" + code, CTYPE2="DEC--" + code)


def spellings():
    """Each WCSHDR_ flag of wcshdr.h.  The last set is of those for tables, time and spectra."""
    forms = "{}_{}", "00{}00{}", "0{}_0{}", "{}_0{}", "00{}_{}"
    for cards in (*(matrix("PC" + form, 1) for form in forms),
                  *(matrix("CD" + form, 0.01) for form in forms),
                  dict(PV2_1=0.0, PV2_2=0.0), dict(PV1_1=0.0, PV1_2=90.0, PV1_3=170.0, PV2_1=0.0),
                  dict(axes("SIN"), PV02_01=0.2, PV2_002=0.3),
                  dict(axes("SIN"), PROJP1=0.2, PROJP2=0.3), axes("NCP"), axes("GLS"),
                  dict(CROTA2=25.0, CROTA2A=70.0), dict(LONPOLE=150.0),
                  dict(axes("CAR"), LONPOLE=30.0, LATPOLE=-90.0),
                  dict(CTYPE1="DEC--TAN", CTYPE2="RA---TAN", CRVAL1=20.0, CRVAL2=150.0, PV2_1=0.0,
                       PV2_2=90.0, PV2_3=150.0, CROTA1=15.0),
                  dict(CUNIT1="arcmin", CUNIT2="arcmin", CRVAL1=9000.0, CRVAL2=1200.0),
                  {"CTYPE1A": "RA---SIN", "CTYPE2A": "DEC--SIN", "CRVAL1A": 3.0, "EPOCHA": 1950.0,
                   "VELREFA": 258, "VSOURCE": 3.0, "DATE-REF": "1999-01-01", "DOBS1": "1999-01-01",
                   "OBSGL1": 10.0, "CNAM1": "x", "PS01_01": "x", "TCRVL1": 7.0, "1CRVL1": 7.0}):
        check(cards)
    old = variant(RADECSYS="FK5", EPOCH=1975.0)
    pixels, world, _ = origins(fits.HDUList([fits.PrimaryHDU(IMAGE, old)]))
    wanted = WCS(old).pixel_to_world(*pixels)
    assert wanted.separation(SkyCoord(*world, unit="deg")).max().deg < 3e-5


def projections():
    parameters = dict(ZPN=dict(PV2_1=1.0, PV2_3=40.0), AZP=dict(PV2_1=2.0, PV2_2=20.0),
                      **dict.fromkeys(["COP", "COE", "COD", "COO", "BON"], dict(PV2_1=45.0)))
    for code in set(PRJ_CODES) - {"CSC", "XPH"}:  # one is not exact; one has its cuts here
        check(dict(axes(code), **parameters.get(code, {})), "--scale", 30)
    check(dict(axes("XPH"), CRPIX1=-50.0, CRPIX2=-50.0), "--scale", 30)


def further_axes():
    third = dict(CTYPE3="FREQ", CRVAL3=1e9, CRPIX3=4.0)
    check(dict(third, PC1_3=5.0, PC2_3=-2.0, PC3_1=0.5, **matrix("PC{}_{}", 1)))
    check(dict(third, CD1_3=0.05, CD3_3=1.0, CD2_4=0.02, CD4_4=1.0, **matrix("CD{}_{}", 0.01)))
    plain("--grid", "ramp.fits", "ramp.fits")
    verify("out.fits")
    for cards in dict(CD3_3=2.0), dict(PC3_3=1.0), dict(CTYPE3="WAVE-TAB", CDELT3=0.0, CUNIT3="?"):
        check(dict(cards, CROTA2=20.0), means=dict(CROTA2=20.0))
    for cards, message in (dict(third, PC1_3=1.0, A_2_0=1e-4), "SIP is not defined"), \
            (dict(axes("TSC"), CTYPE3="CUBEFACE"), "CUBEFACE"), (axes("TAB"), "-TAB"):
        refused(message, save("a.fits", IMAGE, variant(**cards)))


def defaults():
    wide = dict(axes("CAR"), CRVAL2=0.0, CDELT1=-0.7)
    for cards, message in (dict(CRPIX1=None), "no CRPIX1"), (dict(CRVAL2=None), "no CRVAL2"), \
            (dict(wide, CDELT2=None), "no CDELT2"), \
            (dict(wide, CD1_1=-0.7), "no CD2_2"):
        check(cards, "--projection", "CAR")
        assert message in coadd("ramp.fits").messages
        refused(message, "ramp.fits", save("good.fits", IMAGE, variant()))
    same(plain("--skip-bad", "good.fits", "ramp.fits")[0].data, IMAGE)
    turn = dict(PC1_1=0.8, PC1_2=0.6, PC2_1=-0.6, PC2_2=0.8, CDELT2=None)
    assert "no CDELT" in coadd(save("a.fits", IMAGE, variant(CDELT1=None, **turn))).messages
    check(dict(CD1_2=0.01, CD2_1=0.01))
    for cards, message in (dict(CDELT1=None, CDELT2=None), "no pixel scale"), \
            (dict(CDELT2=None), "in CDELT2"), (dict(CD1_1=0.01), "in CD2_2"), \
            (turn, "in CDELT2"), (dict(CD1_2=1e-4, CD2_1=1e-4, CD2_2=0.01), "in CD1_1"), \
            (dict(CD1_1=0.01, CD1_2=0.01), "no area"), (dict(RADESYS="GAPPT"), "GAPPT"):
        refused(message, save("a.fits", IMAGE, variant(**cards)))


def junk():
    """Cards of no sky axis do no harm, in the image or beside it; a repeat is named."""
    own = variant(CRPIX3="N/A", CD3_3="x", PV3_1="x", PC01="on", CD001="disc")
    own.append(("CRVAL1", 150))
    out = plain(save("a.fits", IMAGE, own))
    same(out[0].data, IMAGE)
    assert out.messages == ""
    with open(save("c.fits", IMAGE, fits.Header([("TIMESYS", "UTC"), *own.cards])), "r+b") as file:
        file.seek(file.read().index(b"'UTC     '") + 9)
        file.write(b" ")
    same(plain("c.fits")[0].data, IMAGE)
    own.append(("CRVAL1", 151.0))
    with open("b.head", "w") as head:
        head.write("CD3_3 = 2\nEND\n")
    out = plain(save("b.fits", IMAGE, own))
    assert "gives CRVAL1 as 150.0 and then as 151.0" in out.messages
    close(out[0].header["CRVAL1"], 151)


def supergalactic():
    own = variant(CTYPE1="SLON-TAN", CTYPE2="SLAT-TAN")
    pixels, world, _ = origins(fits.HDUList([fits.PrimaryHDU(IMAGE, own)]), "--frame", "icrs")
    wanted = SkyCoord(*WCS(own).pixel_to_world_values(*pixels), unit="deg", frame="supergalactic")
    assert wanted.separation(SkyCoord(*world, unit="deg")).max().deg < 1e-5
    out = plain(save("a.fits", IMAGE, own))[0]
    same(out.data, IMAGE)
    assert out.header["CTYPE1"] == "SLON-TAN"


def polynomial():
    """TPD, with its name padded as every writer pads it.  SIP says the same to astropy."""
    cards = header(SHAPE, CPDIS1="TPD", CPDIS2="TPD")
    for axis in "12":
        for record in "NAXES: 2", "AXIS.1: 1", "AXIS.2: 2", "OFFSET.1: 40.5", "OFFSET.2: 30.5", \
                "TPD.FWD.4: 0.001":
            cards.append(("DP" + axis, record))
    sip = header(SHAPE, CTYPE1="RA---TAN-SIP", CTYPE2="DEC--TAN-SIP", A_ORDER=2, B_ORDER=2,
                 A_2_0=0.001, B_2_0=0.001)
    assert misplacement(fits.HDUList([fits.PrimaryHDU(IMAGE, cards)]), WCS(sip)) < 0.003
    assert "lacks -SIP" in coadd(save("a.fits", IMAGE, header(SHAPE, A_2_0=0.001))).messages


def long_cylinders():
    """Old maps run from 0 to 360 degrees, with the reference point at one end."""
    cards = fits.Header(dict(CTYPE1="GLON-CAR", CTYPE2="GLAT-CAR", CRVAL1=0.0, CRVAL2=0.0,
                             CRPIX1=80.5, CRPIX2=40.5, CDELT1=-4.5, CDELT2=1.0))
    centred = cards.copy()
    centred.update(CRVAL1=180.0, CRPIX1=40.5)
    out = plain("--grid", save("grid.fits", IMAGE, centred), save("a.fits", IMAGE, cards))
    same(out[0].data, IMAGE)
    # The whole sky is here far smaller than a patch, and a column lies on the image's seam.
    cards["CDELT2"] = 2.0
    band = IMAGE + 100
    band[:5] = band[-5:] = 0  # a grid pixel that is partly covered counts as a whole one
    out = plain("--kernel", "area", "--scale", 14400, save("a.fits", band, cards))
    close(np.nansum(out[0].data), band.sum(), 0.001)


def seams():
    """The two ends of a whole map meet inside the grid, and a star there keeps its flux."""
    cards = fits.Header(dict(CTYPE1="GLON-CAR", CTYPE2="GLAT-CAR", CRVAL1=0.0, CRVAL2=0.0,
                             CRPIX1=1.0, CRPIX2=30.5, CDELT1=4.5, CDELT2=3.0))
    image = noise(SHAPE, 1e-6)
    image[[12, 25, 33, 45], [0, -1, 0, -1]] = 1
    for options in (), ("--center", "0,0"), ("--frame", "icrs"), ("--projection", "CAR"):
        out = plain(*options, save("a.fits", image, cards))[0]
        close(np.nansum(out.data), 4, 0.002)


def far_parts():
    """Each pixel of such a map is used, and lies where wcslib puts it if told to allow that."""
    wide = dict(CRVAL1=10.0, CRVAL2=0.0, CRPIX1=80.5, CDELT1=-4.5, CDELT2=1.0)
    grid = "--projection", "CAR", "--center", "0,0", "--size", "120x60", "--scale", 10800
    for cards in (dict(axes("CAR-SIP"), A_ORDER=2, B_ORDER=2, A_0_2=1e-4, B_2_0=2e-4),
                  dict(axes("CAR"), PV1_1=9.0, PV1_2=0.0),
                  dict(axes("CAR"), PV1_0=1.0, PV1_1=-30.0, PV1_2=10.0, CRVAL2=10.0),
                  dict(axes("CEA"), CRVAL2=25.0), dict(axes("MER"), CRPIX1=200.0),
                  dict(axes("CYP"), PV2_1=1.0, PV2_2=0.8, CDELT1=3.6)):
        own = variant(**{**wide, **cards})
        pixels, world, _ = origins(fits.HDUList([fits.PrimaryHDU(IMAGE, own)]), *grid)
        assert len(set(np.round(pixels[0]))) >= 78, cards
        wcs = WCS(own)
        wcs.wcs.bounds_check(False, False)
        wanted = SkyCoord(*wcs.pixel_to_world_values(*pixels), unit="deg")
        assert wanted.separation(SkyCoord(*world, unit="deg")).max().deg < 0.01, cards
        same(plain("--grid", save("a.fits", IMAGE, own), "a.fits")[0].data, IMAGE)
    assert "off the sky" not in plain("a.fits").messages
    for code in "SFL", "HPX":
        own = variant(**{**wide, **axes(code)})
        assert "off the sky" in plain(save("a.fits", IMAGE, own)).messages
    own.update(axes("AIT"), CRPIX1=40.5, CDELT2=3.0)
    on_sky = np.isfinite(WCS(own).pixel_to_world_values(*np.indices(SHAPE)[::-1])[0])
    assert "off the sky" not in coadd(save("a.fits", IMAGE * on_sky, own)).messages


def lookup_tables():
    wcs = WCS(header(SHAPE, angle=20, CTYPE1="RA---TAN-SIP", CTYPE2="DEC--TAN-SIP", A_ORDER=2,
                     B_ORDER=2, A_2_0=5e-4, B_1_1=4e-4))
    y, x = np.indices((9, 11))
    for i, name in enumerate(["cpdis1", "cpdis2", "det2im1", "det2im2"]):
        offsets = 0.4 * np.sin(x / 3 + i) * np.cos(y / 4 - i)
        setattr(wcs, name, DistortionLookupTable(offsets.astype("f4"), (1, 1), (0, 0), (9, 8)))
    hdus = wcs.to_fits(relax=True)
    hdus[0].data = IMAGE
    hdus[0].header["CPDIS1"] = "LOOKUP"
    as_astropy_means(hdus[1:])
    assert misplacement(hdus, wcs) < 0.015


main(globals())
