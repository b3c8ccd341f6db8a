"""Write one table with astropy, h5py and NumPy, and beside each file the TSV that it stands for."""
import h5py
import numpy as np
from astropy.io import fits

ROWS = 300
random = np.random.default_rng(1)
number = np.arange(ROWS)
x = random.normal(size=ROWS)
x[[3, 4]] = np.nan, np.inf
single = random.normal(size=ROWS).astype("f4")
pair = random.integers(-99, 99, (ROWS, 2)).astype("i2")
stored = (number * 7 % 1000).astype("i2")
stored[5] = -999
scaled = np.where(stored == -999, np.nan, 0.25 * stored + 100)
name = np.array([f"star {i % 7}" for i in number])
flag = number % 3 == 0


def expect(path, **columns):
    def show(value):
        return value if isinstance(value, str) else repr(float(value)).removesuffix(".0")

    with open(path + ".tsv", "w", encoding="utf-8") as file:
        print(*columns, sep="\t", file=file)
        for row in zip(*columns.values()):
            print(*map(show, row), sep="\t", file=file)


common = dict(x=x, single=single, pair_1=pair[:, 0], pair_2=pair[:, 1], flag=flag)
table = fits.BinTableHDU.from_columns([
    fits.Column("x", "D", array=x), fits.Column("single", "E", array=single),
    fits.Column("pair", "2I", array=pair), fits.Column("flag", "L", array=flag),
    fits.Column("name", "9A", array=name), fits.Column("level", "I", null=-999, array=stored),
    fits.Column("count", "J", null=-999, array=stored),
    fits.Column("unsigned", "I", bzero=32768, array=(number + 60001).astype("u2")),
    fits.Column("bits", "2X", array=pair > 0)], name="EVENTS")
table.header.update(TSCAL6=0.25, TZERO6=100)
table.writeto("binary.fits")
expect("binary.fits", **common, name=name, level=scaled, count=(scaled - 100) * 4,
       unsigned=number + 60001, bits_1=pair[:, 0] > 0, bits_2=pair[:, 1] > 0)
text = fits.TableHDU.from_columns([
    fits.Column("v", "F8.2", array=number / 100), fits.Column("name", "A8", array=name),
    fits.Column("n", "I5", array=number)])
text.writeto("ascii.fits")
expect("ascii.fits", v=number / 100, name=name, n=number)
fits.HDUList([fits.PrimaryHDU(), text, table]).writeto("two.fits")
fits.writeto("image.fits", np.zeros((3, 3)))
ids = [2**63 + 1, 2**63 + 2]
fits.BinTableHDU(np.array([(i,) for i in ids], [("id", "u8")])).writeto("ids.fits")

fields = [("x", ">f8"), ("single", "f4"), ("pair", "i2", 2), ("flag", "?")]
names = np.char.add(name, " é星𝛑")
for path, kind in ("plain.npy", "U12"), ("table.h5", h5py.string_dtype()):
    rows = np.zeros(ROWS, np.dtype(fields + [("name", kind), ("code", "S6"), ("level", "i2")],
                                   align=True))
    for key, values in zip(rows.dtype.names, (x, single, pair, flag, names.tolist(), name, stored)):
        rows[key] = values
    if path.endswith("npy"):
        np.save(path, rows)
        expect(path, **common, name=names, code=name, level=stored)
        continue
    with h5py.File(path, "w") as file:
        file["image"] = np.zeros((2, 2))
        data = file.create_dataset("run/rows", data=rows, compression="gzip", chunks=(64,))
        data.attrs["scale_factor"] = np.array((0.25,), [("level", "f8")])
        data.attrs["add_offset"] = [0, 0, 0, 0, 0, 0, 100]
        data.attrs["_FillValue"] = -999
    expect(path, **common, name=names, code=name, level=scaled)
with h5py.File("two.h5", "w") as file:
    file["a"] = np.zeros(1, [("v", "f4")])
    fill = np.array((-9.9, 0), [("v", "f4"), ("n", "i4")])
    file.create_dataset("b", (2,), fill.dtype, fillvalue=fill)[0] = (1.5, 7)
with h5py.File("virtual.h5", "w") as file:
    for key, kind in ("array", np.dtype("f4")), ("table", fill.dtype):
        layout = h5py.VirtualLayout((2,), kind)
        layout[:] = h5py.VirtualSource("absent.h5", key, (2,))
        file.create_virtual_dataset(key, layout)

for order in "CF":
    np.save(order + ".npy", np.array([x, single, scaled]).T.copy(order))
    expect(order + ".npy", **{"1": x, "2": single, "3": scaled})
np.save("cube.npy", np.zeros((2, 2, 2)))
