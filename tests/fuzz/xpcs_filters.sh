# shellcheck shell=bash
# Seeds: 203 values of each width through each filter, in the order of the target's table.
PYTHONPATH=$(dirname "$0")/../cli "${PYTHON:-/usr/bin/python3}" -B - <<'END'
import zlib, h5py, xpcs_files as files
for power in range(3):
    values = files.speckle(1, 7, 29).astype(f"u{2 ** power}")
    with h5py.File("lzf", "w", driver="core", backing_store=False) as file:
        stack = file.create_dataset("lzf", data=values, chunks=values.shape, compression="lzf")
        lzf = stack.id.read_direct_chunk((0, 0, 0))[1]
    chunks = [files.bitshuffle_chunk(values, codec, 8192 if codec == 0 else 320) for codec in (0, 2, 3)]
    for kind, chunk in enumerate(chunks + [files.lz4_chunk(values), lzf, zlib.compress(values), values.tobytes()]):
        open(f"{kind}.{power}", "wb").write(bytes([kind, power, 202, 0]) + chunk)
END
