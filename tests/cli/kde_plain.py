"""kde_plain.py: check a table of kde, on standard input, against plain sums.

The points are a CSV file with the columns x and y, and perhaps weight and radius.  With --sphere
they are degrees, radii are in km and values are per km2.
"""
import argparse
import sys

import numpy as np

EARTH_KM = 6371.0088
KERNELS = {
    "uniform": lambda u: np.ones_like(u),
    "epanechnikov": lambda u: 2 * (1 - u**2),
    "quartic": lambda u: 3 * (1 - u**2) ** 2,
    "triweight": lambda u: 4 * (1 - u**2) ** 3,
    "triangular": lambda u: 3 * (1 - u),
    "gaussian": lambda u: 8 * np.exp(-8 * u**2) / (1 - np.exp(-8)),
}


def in_space(x, y, sphere):
    if not sphere:
        return np.array([x, y + 0 * x])
    x, y = np.radians(x), np.radians(y + 0 * x)
    return EARTH_KM * np.array([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)])


def kernels(places, points, radius):
    """The kernel of each point, along the last axis, at each place."""
    chord = 2 * EARTH_KM * np.sin(radius / EARTH_KM / 2) if args.sphere else radius
    u = np.linalg.norm(places[:, :, None] - points[:, None, :], axis=0) / chord
    return np.where(u < 1, KERNELS[args.kernel](u), 0) / np.pi / chord**2


def shares(points, radius):
    """The volume of each kernel over the boxes, from many small cells; a hole has east < west."""
    total = 0
    for west, south, east, north in args.box:
        steps = (np.arange(200) + 0.5) / 200
        x, y = (a.ravel() for a in np.meshgrid(west + (east - west) * steps,
                                               south + (north - south) * steps))
        area = np.full_like(x, (east - west) * (north - south) / len(x))
        if args.sphere:
            area *= np.radians(EARTH_KM) ** 2 * np.cos(np.radians(y))
        total += area @ kernels(in_space(x, y, args.sphere), points, radius)
    return total


def along_lines(table):
    """Many points on the segment from each row to the next."""
    steps = (np.arange(2000)[:, None] + 0.5) / 2000
    x, y = (table[name][:-1] + np.diff(table[name]) * steps for name in "xy")
    squeeze = np.cos(np.radians(y)) if args.sphere else np.ones_like(y)
    length = np.hypot(np.diff(table["x"]) * squeeze, np.diff(table["y"])) / 2000
    return x.ravel(), y.ravel(), length.ravel() * (np.radians(EARTH_KM) if args.sphere else 1)


def likelihood(points, weight, radius, background):
    others = kernels(points, points, radius)
    np.fill_diagonal(others, 0)
    return weight @ np.log(others @ weight + background)


def main():
    table = np.genfromtxt(args.points, delimiter=",", names=True)
    x, y = table["x"], table["y"]
    weight = table["weight"] if "weight" in table.dtype.names else np.ones_like(x)
    radius = args.radius * (table["radius"] if args.radius_column else 1)
    if args.lines:
        x, y, weight = along_lines(table)
    points = in_space(x, y, args.sphere)
    if args.best:
        background = weight.mean() / max(np.ptp(x), np.ptp(y)) ** 2
        tried = radius * np.array([1, 0.97, 1.03, *np.geomspace(0.1, 10, 12)])
        assert np.argmax([likelihood(points, weight, r, background) for r in tried]) == 0
        return
    if args.adaptive:
        pilot = kernels(points, points, radius) @ weight
        typical = np.exp(np.average(np.log(pilot), weights=weight))
        radius = radius * np.minimum(np.sqrt(typical / pilot), 5)
    if args.edge == "diggle":
        weight = weight / shares(points, radius)
    found = np.loadtxt(sys.stdin, skiprows=1)
    found = found[::len(found) // 60 + 1]
    places = in_space(found[:, 0], found[:, 1], args.sphere)
    wanted = kernels(places, points, radius) @ weight
    if args.edge == "uniform":
        wanted /= shares(places, radius)
    error = abs(found[:, 2] - wanted).max() / wanted.max()
    print("off by", error, "of the peak, at", len(found), "places")
    assert error <= args.error and len(found) >= 3


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("points")
    parser.add_argument("--radius", type=float)
    parser.add_argument("--error", type=float, default=1e-9)
    parser.add_argument("--kernel", default="quartic")
    parser.add_argument("--edge")
    parser.add_argument("--box", type=float, nargs=4, action="append")
    for flag in ("sphere", "radius-column", "adaptive", "lines", "best"):
        parser.add_argument("--" + flag, action="store_true")
    args = parser.parse_args()
    main()
