"""Detector files and q-maps, written and read with no help from Sluice.

Frames are arrays of (time, row, column).
"""
import ctypes
import struct
import zlib

import h5py
import numpy as np

STACK = "/entry/data/data"
DETECTOR = "/entry/instrument/detector/"
BITSHUFFLE, LZ4, BLOSC, ZSTD = 32008, 32004, 32001, 32015
STORED, WITH_LZ4, WITH_ZSTD = 0, 2, 3

liblz4 = ctypes.CDLL("liblz4.so.1")
libzstd = ctypes.CDLL("libzstd.so.1")
libblosc = ctypes.CDLL("libblosc.so.1")


def imm_frame(frame, number, sparse=True, width=2, period=1e-3, version=12):
    flat = frame.ravel()
    lit = np.flatnonzero(flat)
    header = bytearray(1024)
    struct.pack_into("<ii", header, 0, 2, 6 if sparse else 0)
    struct.pack_into("<iii", header, 108, *frame.shape, width)
    struct.pack_into("<dd", header, 128, 100 + number * period, 0)
    struct.pack_into("<I", header, 152, lit.size if sparse else flat.size)
    struct.pack_into("<I", header, 160, number)
    struct.pack_into("<i", header, 616, version)
    header[1012:] = b"\xff" * 12
    values = (flat[lit] if sparse else flat).astype(f"<u{width}")
    return bytes(header) + (lit.astype("<u4").tobytes() if sparse else b"") + values.tobytes()


def write_imm(path, frames, numbers=None, **layout):
    with open(path, "wb") as file:
        for number, frame in zip(range(len(frames)) if numbers is None else numbers, frames):
            file.write(imm_frame(frame, number, **layout))


def read_imm(path):
    data, at, frames = open(path, "rb").read(), 0, []
    while at < len(data):
        sparse, = struct.unpack_from("<i", data, at + 4)
        rows, cols, width = struct.unpack_from("<iii", data, at + 108)
        count, = struct.unpack_from("<I", data, at + 152)
        at += 1024
        where = np.frombuffer(data, "<u4", count, at) if sparse else slice(None)
        at += 4 * count if sparse else 0
        frame = np.zeros(rows * cols, f"u{width}")
        frame[where] = np.frombuffer(data, f"<u{width}", count, at)
        at += width * count
        frames.append(frame.reshape(rows, cols))
    return np.array(frames)


def rigaku_words(frames, top=0, left=0):
    """The events of a patch of a module, whose corner lies at (top, left)."""
    time, row, col = (axis.astype("u8") for axis in np.nonzero(frames))
    pixel = (row + np.uint64(top)) * np.uint64(1024) + col + np.uint64(left)
    return time << np.uint64(40) | pixel << np.uint64(16) | frames[frames != 0].astype("u8")


def read_rigaku(path):
    words = np.fromfile(path, "<i8")
    frames = np.zeros((words[-1] // 2**40 + 1, 512 * 1024), "u2")
    frames[words >> 40, words >> 16 & 0x1FFFFF] = words & 0xFFF
    return frames.reshape(-1, 512, 1024)


def compress(raw, codec):
    room = ctypes.create_string_buffer(2 * len(raw) + 256)
    if codec == WITH_LZ4:
        size = liblz4.LZ4_compress_default(raw, room, len(raw), len(room))
    else:
        size = libzstd.ZSTD_compress(room, ctypes.c_size_t(len(room)), raw,
                                     ctypes.c_size_t(len(raw)), 1)
    return room.raw[:size]


def with_length(block):
    return struct.pack(">I", len(block)) + block


def bitshuffle_chunk(values, codec, block_bytes=8192):
    width = values.itemsize
    raw = np.frombuffer(values.tobytes(), "u1").reshape(-1, width)
    whole, step = len(raw) // 8 * 8, block_bytes // width
    chunk = b"" if codec == STORED else struct.pack(">QI", raw.size, block_bytes)
    for first in range(0, whole, step):
        bits = np.unpackbits(raw[first:min(first + step, whole)], axis=1, bitorder="little")
        planes = np.packbits(bits.T, axis=1, bitorder="little").tobytes()
        chunk += planes if codec == STORED else with_length(compress(planes, codec))
    return chunk + raw[whole:].tobytes()


def lz4_chunk(values, block_bytes=500):
    raw = values.tobytes()
    chunk = struct.pack(">QI", len(raw), block_bytes)
    for first in range(0, len(raw), block_bytes):
        block = raw[first:first + block_bytes]
        chunk += with_length(min(block, compress(block, WITH_LZ4), key=len))
    return chunk


def blosc_chunk(values):
    size, room = ctypes.c_size_t, ctypes.create_string_buffer(values.nbytes + 16)
    length = libblosc.blosc_compress_ctx(5, 2, size(values.itemsize), size(values.nbytes),
                                         values.tobytes(), room, size(len(room)), b"lz4",
                                         size(0), 1)
    return room.raw[:length]


def unshuffle_chunk(chunk, dtype):
    """The values of a chunk in bitshuffle with LZ4."""
    left, block_bytes = struct.unpack_from(">QI", chunk)
    octet, at, raw = 8 * dtype.itemsize, 12, b""
    while left >= octet:
        size = min(block_bytes, left // octet * octet)
        length, = struct.unpack_from(">I", chunk, at)
        planes = ctypes.create_string_buffer(size)
        assert liblz4.LZ4_decompress_safe(chunk[at + 4:], planes, length, size) == size
        bits = np.unpackbits(np.frombuffer(planes, "u1").reshape(octet, -1), 1, bitorder="little")
        raw += np.packbits(bits.T, axis=1, bitorder="little").tobytes()
        at, left = at + 4 + length, left - size
    return np.frombuffer(raw + chunk[at:], dtype)


def add_filtered(file, name, frames, filter_id, codec=WITH_LZ4, depth=1):
    """Add a stack in a filter that h5py lacks, with `depth` frames in a chunk."""
    shuffled = filter_id == BITSHUFFLE
    encode = {BITSHUFFLE: lambda values: bitshuffle_chunk(values, codec), LZ4: lz4_chunk,
              ZSTD: lambda values: compress(values.tobytes(), WITH_ZSTD)}
    encode = encode.get(filter_id, blosc_chunk)
    stack = file.create_dataset(
        name, frames.shape, frames.dtype, chunks=(depth,) + frames.shape[1:],
        compression=filter_id, allow_unknown_filter=True,
        compression_opts=(0, 3, frames.itemsize, 0, codec) if shuffled else (500,))
    for first in range(0, len(frames), depth):
        values = np.zeros(stack.chunks, frames.dtype)
        values[:len(frames) - first] = frames[first:first + depth]
        stack.id.write_direct_chunk((first,) + (0,) * (frames.ndim - 1), encode(values))
    return stack


def write_stack(path, frames, name=STACK, period=1e-3, **storage):
    with h5py.File(path, "w") as file:
        if "filter_id" in storage:
            add_filtered(file, name, frames, **storage)
        else:
            file.create_dataset(name, data=frames, **storage)
        if period is not None:
            file[DETECTOR + "frame_time"] = period


def read_stack(path):
    stack = h5py.File(path)[STACK]
    if stack.id.get_create_plist().get_filter_by_id(BITSHUFFLE) is None:
        return stack[()]
    chunks = (stack.id.read_direct_chunk((t, 0, 0))[1] for t in range(len(stack)))
    return np.array([unshuffle_chunk(chunk, stack.dtype) for chunk in chunks]).reshape(stack.shape)


def write_eiger(prefix, frames, per_file, pixel_mask=None):
    """PREFIX_master.h5 and its linked data files."""
    with h5py.File(prefix + "_master.h5", "w") as master:
        for number, first in enumerate(range(0, len(frames), per_file), 1):
            path = f"{prefix}_data_{number:06}.h5"
            with h5py.File(path, "w") as file:
                stack = add_filtered(file, STACK, frames[first:first + per_file], BITSHUFFLE)
                stack.attrs.update(image_nr_low=first + 1, image_nr_high=first + len(stack))
            master[f"{STACK}_{number:06}"] = h5py.ExternalLink(path.split("/")[-1], STACK)
        master[DETECTOR + "frame_time"] = 1e-3
        master[DETECTOR + "detectorSpecific/nimages"] = len(frames)
        master[DETECTOR + "detectorSpecific/ntrigger"] = 1
        if pixel_mask is not None:
            master[DETECTOR + "detectorSpecific/pixel_mask"] = pixel_mask.astype("u4")


def write_virtual(path, sources, shape, dtype):
    """A virtual stack over (file, first frame, frame count) for each source."""
    layout = h5py.VirtualLayout(shape, dtype)
    for source, first, count in sources:
        layout[first:first + count] = h5py.VirtualSource(source, STACK, (count,) + shape[1:])
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset(STACK, layout)
        file[DETECTOR + "frame_time"] = 1e-3


def write_chx(path, frames, period=1e-3):
    """The compressed format of the CHX beamline, whose header has the width first."""
    rows, cols = frames.shape[1:]
    with open(path, "wb") as file:
        file.write(struct.pack("<16s8d7I916x", b"Version-COMP0001", 10, 12, period / 2, 5, period,
                               1.2, 75e-6, 75e-6, frames.itemsize, cols, rows, 0, cols, 0, rows))
        for frame in frames:
            lit = np.flatnonzero(frame).astype("<i4")
            file.write(struct.pack("<I", lit.size) + lit.tobytes() + frame.flat[lit].tobytes())


def photons(frames):
    """The frame and the pixel of each photon."""
    return np.divmod(np.repeat(np.arange(frames.size), frames.ravel()), frames[0].size)


def write_qmap(path, dynamic, static, mask=None, compression="lzf"):
    """The current APS layout; dynamic bin b lies at q = b / 100."""
    with h5py.File(path, "w") as file:
        group = file.create_group("qmap")
        for kind, labels in ("dynamic", dynamic), ("static", static):
            count = int(labels.max())
            group.create_dataset(kind + "_roi_map", data=labels, compression=compression)
            group[kind + "_num_pts"] = count, 1
            group[kind + "_index_mapping"] = np.arange(count)
            group[kind + "_v_list_dim0"] = np.arange(1, count + 1) / count * dynamic.max() / 100
            group[kind + "_v_list_dim1"] = [0.0]
        group.create_dataset("mask", data=dynamic > 0 if mask is None else mask,
                             compression=compression)


def write_png(path, samples):
    """`samples` is (row, column, channel), of bytes or of big-endian 16-bit numbers."""
    def part(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows, cols, channels = samples.shape
    head = struct.pack(">IIBBxxx", cols, rows, 8 * samples.itemsize, (0, 4, 2, 6)[channels - 1])
    lines = zlib.compress(b"".join(b"\0" + row.tobytes() for row in samples))
    with open(path, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n" + part(b"IHDR" + head) + part(b"IDAT" + lines))
        file.write(part(b"IEND"))


def write_events(path, frames, top=0, left=0, cols=None):
    """Lines of "frame pixel count", for a patch of a detector that is `cols` wide."""
    time, row, col = np.nonzero(frames)
    pixel = (row + top) * (cols or frames.shape[2]) + col + left
    np.savetxt(path, np.c_[time, pixel, frames[frames != 0]], "%d")


def speckle(count, rows=24, cols=31, photons=1.5, seed=1):
    """Frames that are correlated over a few steps, and brighter towards the last column."""
    random = np.random.default_rng(seed)
    field = random.normal(size=(count + 5, rows, cols))
    field = sum(field[shift:shift + count] for shift in range(6))
    return random.poisson(photons * field ** 2 / 6 * np.linspace(0.5, 1.5, cols)).astype("u2")


def write_strips(path, rows=24, cols=31):
    """A q-map of three dynamic bins, each of two static strips of five columns."""
    static = np.zeros((rows, cols), "u2")
    static[1:, :30] = np.arange(30) // 5 + 1
    write_qmap(path, (static + 1) // 2, static)


def read_table(path):
    return np.genfromtxt(path, names=True, delimiter="\t", ndmin=1,
                         skip_header=open(path).read(1) == "#")
