"""The cases of xpcs_geometry.bats."""
import os
import subprocess

import h5py
import numpy as np
import xpcs_files as files
import xpcs_oracle as oracle
from numpy.testing import assert_allclose

SHAPE = 24, 32
FLAT = "--shape 24x32 --center 13.3,20.6 --distance 2cm --pixel 75um --energy 10keV"


def qmap(words, status=0):
    """Run xpcs-qmap, and return what it says."""
    done = subprocess.run(["xpcs-qmap", *words.split()], stderr=subprocess.PIPE, text=True)
    assert done.returncode == status, (words, done.stderr)
    return done.stderr


def bins_and_labels(words):
    qmap(words + " -o q.h5")
    qmap("--from q.h5 -o bins.tsv")
    with h5py.File("q.h5") as file:
        return files.read_table("bins.tsv"), file["qmap/dynamic_roi_map"][()]


def means(values, labels):
    return np.array([values[labels == label].mean() for label in range(1, labels.max() + 1)])


def turn(degrees):
    return np.exp(1j * np.radians(degrees))


def every_pixel(geometry):
    """The q and phi of each pixel, from an image that gives each a label of its own."""
    np.save("each.npy", np.arange(1, np.prod(SHAPE) + 1, dtype="i4").reshape(SHAPE))
    qmap(f"--from each.npy {geometry} -o each.tsv")
    table = files.read_table("each.tsv")
    return table["q"].reshape(SHAPE), table["phi"].reshape(SHAPE)


def means_and_sectors():
    q, phi = oracle.q_and_phi(SHAPE, 13.3, 20.6, 0.02, 75e-6, 10)
    for words, sectors, fold in (
            ("--phi-bins 3 --phi-range -180,180", (phi + 180) // 120, 1),
            ("--phi-bins 2 --phi-symmetry 2", phi % 180 // 90, 2),
            ("--phi-range -20,20 --phi-symmetry 4", np.where((phi + 20) % 90 <= 40, 0, -1), 4),
            ("--phi-bins 2 --phi-range 170,210 --phi-range 10,90",
             np.select([abs(phi % 360 - 190) <= 20, abs(phi - 50) <= 40],
                       [phi % 360 >= 190, 2 + (phi >= 50)], -1), 1)):
        bins, labels = bins_and_labels(f"{FLAT} --bins 1 {words}")
        assert np.array_equal(labels, sectors + 1), words
        assert_allclose(bins["q"], means(q, labels), 1e-12)
        direction = means(turn(fold * phi), labels)
        assert_allclose(turn(fold * bins["phi"]), direction / abs(direction), 1e-9)
    assert not bins_and_labels(FLAT + " --center 16.2,11.7")[0]["phi"].any()
    bins, labels = bins_and_labels(FLAT + " --center 100,11.5 --bins 2")
    assert_allclose(abs(bins["phi"]), 180, 1e-9)


def geometries():
    from pyFAI import detectors
    from pyFAI.geometry import Geometry
    for detector, rotations in ((detectors.Detector(75e-6, 75e-6), (0, 0, 0)),
                                (detectors.Detector(1e-4, 2.5e-4), (0, 0, 0)),
                                (detectors.Eiger4M(), (0.05, -0.1, 0.3)),
                                (detectors.Pilatus1M(), (2.2, 0.2, 0)),
                                (detectors.Detector(55e-6, 11e-5), (-0.6, 0, 0))):
        yield Geometry(0.04, 0.0007, 0.0011, *rotations, detector=detector, wavelength=1.1e-10)


def pyfai_pixels(geometry):
    rows, cols = np.indices(SHAPE, float)
    return (geometry.qFunction(rows, cols, path="numpy") / 10,
            -np.degrees(geometry.chi(rows, cols, path="numpy")))


def poni_files():
    for number, geometry in enumerate(geometries()):
        path = f"{number}.poni"
        geometry.save(path)
        q, phi = pyfai_pixels(geometry)
        found = every_pixel("--poni " + path)
        assert_allclose(found[0], q, 1e-6)
        assert_allclose(turn(found[1]), turn(phi), 1e-5)
        bins, labels = bins_and_labels(f"--shape 24x32 --poni {path} --bins 3 --phi-bins 2")
        assert_allclose(bins["q"], means(q, labels), 1e-6)
        assert np.array_equal(every_pixel("--poni q.h5")[0], found[0])
    # The last detector lies across 180 degrees, and its sectors share it out.
    assert len(bins["q"]) == 6 and abs(bins["phi"] - 180).max() < 3

    text = open(path).read()
    old = "\ufeffPixelSize1: 55e-6\nPixelSize2: 11e-5\nSplineFile: None\n"
    with open("old.poni", "w", newline="\r\n", encoding="utf-8") as file:
        file.write(old + text[text.index("Distance"):])
    assert_allclose(every_pixel("--poni old.poni")[0], q, 1e-6)
    for orientation, axes in (1, (0, 1)), (2, 0), (3, ()), (4, 1):
        with open("new.poni", "w") as file:
            file.write(text.replace("{", '{"orientation": %d, ' % orientation))
        assert_allclose(every_pixel("--poni new.poni")[0], np.flip(q, axes), 1e-6)


def write_nxmx(path, geometry):
    """Axes 1, 2 and 3 of pyFAI are -y, -x and z of NeXus, a mirror that turns rotations round."""
    with h5py.File(path, "w") as file:
        file["entry/data/data"] = np.ones((3, *SHAPE), "u2")
        file["entry/instrument/beam/incident_wavelength"] = 1.1
        detector = file.create_group("entry/instrument/detector")
        for name, value, units, vector, parent in (
                ("module/fast_pixel_direction", geometry.pixel2, "m", (-1, 0, 0), "module_offset"),
                ("module/slow_pixel_direction", geometry.pixel1 * 1e3, "mm", (0, -1, 0),
                 "module_offset"),
                ("module/module_offset", 0.0, "m", (1, 0, 0), detector.name + "/axes/z"),
                ("axes/z", [geometry.dist * 1e3] * 3, "mm", (0, 0, 1), "one"),
                ("axes/one", np.degrees(geometry.rot1), "degrees", (0, -1, 0), "two"),
                ("axes/two", geometry.rot2, "rad", (-1, 0, 0), "three"),
                ("axes/three", geometry.rot3, "rad", (0, 0, -1), ".")):
            kind = "translation" if "m" in units else "rotation"
            detector.create_dataset(name, data=value).attrs.update(
                units=units, vector=vector, depends_on=parent, transformation_type=kind)
        detector["module/module_offset"].attrs["offset"] = geometry.poni2, geometry.poni1, 0


def nxmx_files():
    for geometry in geometries():
        write_nxmx("run.nxs", geometry)
        q, phi = pyfai_pixels(geometry)
        found = every_pixel("--poni run.nxs")
        assert_allclose(found[0], q, 1e-6)
        assert_allclose(turn(found[1]), turn(phi), 1e-5)
        bins, labels = bins_and_labels("--like run.nxs --bins 3")
        assert_allclose(bins["q"], means(q, labels), 1e-6)
    # A mean image cannot hold a tilt, and must not pass for that of a square detector.
    subprocess.run("xpcs-map run.nxs | xpcs-mean -o mean.fits", shell=True, check=True)
    assert "--poni" in qmap("--like mean.fits", 2)
    assert_allclose(bins_and_labels("--like mean.fits --poni run.nxs --bins 3")[0]["q"], bins["q"])
    write_nxmx("run.nxs", next(geometries()))
    with h5py.File("run.nxs", "a") as file:
        file["entry/instrument/detector"].update(beam_center_x=14.7, beam_center_y=9.3)
    assert "disagree" not in qmap("--like run.nxs -o q.h5")
    with h5py.File("run.nxs", "a") as file:
        file["entry/instrument/detector/beam_center_x"][()] = 20
    assert "disagree" in qmap("--like run.nxs -o q.h5")
    for spoil, message in ((lambda axes: axes["z"].write_direct(np.arange(3.0)), "no one fixed"),
                           (lambda axes: axes["two"].attrs.update(depends_on="z"), "a loop"),
                           (lambda axes: axes["two"].attrs.update(units="gon"), "no unit"),
                           (lambda axes: axes.pop("one"), "no such data set")):
        write_nxmx("run.nxs", geometry)
        with h5py.File("run.nxs", "a") as file:
            spoil(file["entry/instrument/detector/axes"])
        assert message in qmap("--shape 24x32 --poni run.nxs", 1)
    assert "taken to be square" in qmap(FLAT.replace("--shape 24x32", "--like run.nxs -o q.h5"))


def components():
    rows, cols = np.indices(SHAPE)
    right, up = (cols - 13.3) * 75e-6, (20.6 - rows) * 75e-6
    k, length = 2 * np.pi * 10 / 12.39841984, np.sqrt(right**2 + up**2 + 0.02**2)

    def check(words, counts, **axes):
        bins, labels = bins_and_labels(f"{FLAT} {words}")
        first, second = (np.digitize(values, np.linspace(values.min(), values.max(), n + 1)[1:-1])
                         for values, n in zip(axes.values(), counts))
        cells = np.unique(first * counts[1] + second, return_inverse=True)[1].reshape(SHAPE)
        assert np.array_equal(labels, cells + 1), words
        for name, values in axes.items():
            assert_allclose(bins[name], means(values, labels), 1e-9)
        assert_allclose(bins["q"], means(k * np.sqrt(2 - 0.04 / length), labels), 1e-9)

    check("--axes qx,qy --bins 4x3", (4, 3), qx=k * right / length, qy=k * up / length)
    # By the exit angles, as the textbooks have it.
    alpha = np.radians(0.8)
    for words, height, across in ("", up, right), ("--surface-normal 180", -right, up):
        exit_angle = np.arcsin((height * np.cos(alpha) - 0.02 * np.sin(alpha)) / length)
        in_plane = np.arctan2(across, 0.02 * np.cos(alpha) + height * np.sin(alpha))
        qx = k * (np.cos(exit_angle) * np.cos(in_plane) - np.cos(alpha))
        qy = k * np.cos(exit_angle) * np.sin(in_plane)
        qz = k * (np.sin(exit_angle) + np.sin(alpha))
        check(f"--incidence 0.8deg {words} --bins 3", (3, 3), qr=np.hypot(qx, qy), qz=qz)
        check(f"--incidence 0.8 {words} --axes qy,qz --bins 2x5", (2, 5), qy=qy, qz=qz)
    os.rename("q.h5", "grazed.h5")
    labels = bins_and_labels("--like grazed.h5 --axes q,phi --range qz=0,0.1")[1]
    assert np.array_equal(labels > 0, (qz >= 0) & (qz <= 0.1))


PROFILES = {"power": lambda r: 30 / (1 + (r / 12)**3),
            "rings": lambda r: 0.3 + np.exp(-(r % 40 - 20)**2 / 18),
            "guinier": lambda r: 3 * np.exp(-(r / 60)**2) + 0.01,
            "flat": lambda r: 1 + 0 * r}


def mean_image(random, profile, x, y, photons, shape=(150, 190)):
    """Speckle with an off-centre stop on an arm, gaps and hot pixels, none of them masked."""
    rows, cols = np.indices(shape)
    light = PROFILES[profile](np.hypot(cols - x, rows - y)) * random.gamma(8, 1 / 8, shape)
    stop = np.hypot(cols - x - 3, rows - y + 2) < 13
    light[stop | ((abs(cols - x - 3) < 3) & (rows > y))] *= 0.01
    counts = random.poisson(photons * light)
    counts[40:47] = counts[:, 120:124] = 0
    counts[random.integers(0, shape[0], 9), random.integers(0, shape[1], 9)] = 10**6
    np.save("mean.npy", counts / 100)


def centers():
    def finds(x: float, y: float, within: float) -> None:
        qmap(words)
        with h5py.File("q.h5") as file:
            found = file["qmap/beam_center_x"][()], file["qmap/beam_center_y"][()]
        assert np.hypot(found[0] - x, found[1] - y) < within, (x, y, found)

    random = np.random.default_rng(4)
    words = "--like mean.npy --center auto --distance 5m --pixel 75um --energy 10keV -o q.h5"
    for profile, x, y, photons in (("power", 90.3, 70.8, 300), ("rings", 60.5, 95.1, 30),
                                   ("guinier", 101.7, 66.2, 300), ("rings", 8.4, 20.9, 300)):
        mean_image(random, profile, x, y, photons)
        finds(x, y, 0.5)
    for profile, photons in ("flat", 100), ("guinier", 0.02):
        mean_image(random, profile, 90, 70, photons)
        assert "cannot find the beam" in qmap(words, 1)
    rows, cols = np.indices((300, 380))
    radius = np.hypot(cols - 170.4, rows - 140.7)
    light = (radius > 12) * 1e7 / (radius + 1)**3
    # A brighter module far out is left aside, but a lopsided flare cannot be.
    np.save("mean.npy", random.poisson(light * np.where(rows > 230, 1.15, 1)) / 100)
    finds(170.4, 140.7, 0.1)
    flare = 1000 * np.exp(-(radius / 20)**2) * (1 + (cols - 170.4) / radius)
    np.save("mean.npy", random.poisson(light + (radius > 12) * flare) / 100)
    assert "cannot find the beam" in qmap(words, 1)
    # A Gaussian on a slope is one about another place, so a warning must give the distance.
    slope = 1 + 0.1 * (cols - 170.4) / 380
    np.save("mean.npy", random.poisson(1000 * np.exp(-(radius / 90)**2) * slope) / 100)
    assert abs(float(qmap(words).split("the beam is ")[1].split()[0]) - 1.07) < 0.1
    finds(170.4 + 1.07, 140.7, 0.1)
    # From one side, an ellipse looks like a circle about another place.  Inner rings are whole.
    rows, cols = np.indices((150, 190))
    light = PROFILES["guinier"](np.hypot((cols - 20) * 1.15, rows - 30))
    np.save("mean.npy", random.poisson(3000 * light) / 100)
    finds(20, 30, 0.5)
