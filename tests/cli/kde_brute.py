"""kde_brute.py STREAM TABLE POINTS Y X [WEIGHT]: check kde's table against the definition.

STREAM is kde's text stream, for the grid.  Y, X and WEIGHT are columns of the CSV file POINTS,
counted from 1.  Distances on the sphere come from 3-D vectors, unlike kde's.
"""
import csv
import sys

import numpy as np
from kde_plain import EARTH_KM, KERNELS, in_space


def read_points(path, columns):
    rows = []
    for row in list(csv.reader(open(path, newline="", encoding="latin-1")))[1:]:
        fields = [row[int(column) - 1].strip() for column in columns] + ["1"]
        if not {"", "None"} & set(fields):
            rows.append([float(field) for field in fields[:3]])
    return np.array(rows).T


def place(x, y):
    return in_space(x, y, sphere) * (1 if sphere else unit_km)


facts = dict(line[8:].strip().split("=") for line in open(sys.argv[1]) if line[:8] == "#kv.kde.")
west, south, cell, radius = (float(facts[name]) for name in ("west", "south", "cell", "radius"))
sphere = facts["epsg"] == "4326"
unit_km = float(facts["unit"]) / 1000 or 1
chord = 2 * EARTH_KM * np.sin(np.radians(radius) / 2) if sphere else radius * unit_km
y, x, weight = read_points(sys.argv[3], sys.argv[4:])

found = np.zeros((int(facts["rows"]), int(facts["columns"])))
table = np.loadtxt(sys.argv[2], skiprows=1)
found[((table[:, 1] - south) / cell).astype(int), ((table[:, 0] - west) / cell).astype(int)] = \
    table[:, 2]
wanted = np.zeros_like(found)
for row in range(len(found)):
    middle = south + (row + 0.5) * cell
    near = abs(y - middle) <= radius * 1.001
    centres = place(west + (np.arange(found.shape[1]) + 0.5) * cell, middle)
    u = np.linalg.norm(centres[:, :, None] - place(x[near], y[near])[:, None, :], axis=0) / chord
    wanted[row] = np.where(u < 1, KERNELS[facts["kernel"]](u), 0) @ weight[near] / np.pi / chord**2

error = abs(found - wanted).max() / abs(wanted).max()
print("off by", error, "of the peak")
assert error <= 1e-9
assert weight.min() < 0 or ((found == 0) == (wanted == 0)).all()
