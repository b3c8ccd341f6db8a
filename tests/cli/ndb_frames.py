"""Writers of every frame format, made from the specifications alone, for the index's tests.

Times here are Fractions of elapsed seconds since 1970: POSIX seconds plus leap seconds.
"""
import calendar
import random
import struct
import time
from collections import namedtuple
from fractions import Fraction

LEAPS = [calendar.timegm((year, month, 1, 0, 0, 0))
         for year, month in [(2006, 1), (2009, 1), (2012, 7), (2015, 7), (2017, 1)]]

FILL = b"\x44\x33\x22\x11"

# What an index must say of a frame; `time` is in nanoseconds, and `slot` counts periods.
Row = namedtuple("Row", "time source thread file offset bytes band pol slot")


def elapsed(*civil):
    posix = calendar.timegm(civil)
    return posix + sum(posix >= leap for leap in LEAPS)


def to_posix(second):
    """The POSIX second, and 1 if this is the leap second that follows it."""
    passed = sum(second >= leap + count for count, leap in enumerate(LEAPS))
    posix = second - passed
    return posix, second - posix - sum(posix >= leap for leap in LEAPS)


def nanoseconds(seconds):
    return int(seconds * 10**9 + Fraction(1, 2))


def iso(ns):
    posix, leap = to_posix(ns // 10**9)
    t = time.gmtime(posix)
    return "%s:%02d.%09dZ" % (time.strftime("%Y-%m-%dT%H:%M", t), t.tm_sec + leap, ns % 10**9)


def from_iso(text):
    minute = time.strptime(text[:16], "%Y-%m-%dT%H:%M")
    return (elapsed(*minute[:6]) + int(text[17:19])) * 10**9 + int(text[20:29])


class Format:
    threads = [0]
    options = []
    cycle = 0
    jitter = 0  # nanoseconds

    def labels(self, slot, thread):
        return "nan", "nan"


class Muser(Format):
    period = Fraction(1, 320)
    jitter = 45000

    def __init__(self, array, fixed=None, old=False):
        self.array, self.fixed, self.old = array, fixed, old
        self.source = "muser-%d" % array
        self.bytes = [100000, 204800][array - 1]
        self.cycle = 0 if fixed else [8, 66][array - 1]

    def labels(self, slot, thread):
        return self.fixed or divmod(slot % self.cycle, 2)

    def header(self, when, slot, thread):
        ns = nanoseconds(when)
        posix, leap = to_posix(ns // 10**9)
        t = time.gmtime(posix + 8 * 3600)
        stamp = 0
        for width, value in [(12, t.tm_year - 2000), (4, t.tm_mon), (5, t.tm_mday), (5, t.tm_hour),
                             (6, t.tm_min), (6, t.tm_sec + leap), (10, ns // 10**6 % 1000),
                             (10, ns // 1000 % 1000), (6, ns % 1000 // 20)]:
            stamp = stamp << width | value
        head = bytearray(99266 if self.old else 209)
        head[:32] = b"\x55" * 32  # on MUSER-I, a counter that looks like MUSER-II's sync
        struct.pack_into("<Q", head, 32, stamp)
        struct.pack_into("<HHH", head, 190, 0x1234, 0, 0x4E4E * (self.array - 1))
        band, pol = self.labels(slot, thread)
        if self.fixed:
            word = band * 0x0101 if self.array == 2 else [0x3333, 0x7777, 0xBBBB, 0xCCCC][band]
            struct.pack_into("<HH", head, 188, [0x3333, 0xCCCC][pol], word)
        elif self.old:
            struct.pack_into("<H", head, 99264, band * 0x5555)
        else:
            head[[208, 196][self.array - 1]] = 2 * band + pol
        return bytes(head)


class Vdif(Format):
    source = "vdif-Ef"

    def __init__(self, threads=(0,), rate=250, edv=3, legacy=False, size=1032):
        self.threads, self.rate, self.edv, self.legacy = list(threads), rate, edv, legacy
        self.bytes, self.period = size, Fraction(1, rate)
        self.options = ["--rate", str(rate)] if edv == 0 else []

    def header(self, when, slot, thread):
        second, number = divmod(int(when * self.rate), self.rate)
        words = [self.legacy << 30 | second - elapsed(2010, 1, 1, 0, 0, 0), 20 << 24 | number,
                 1 << 29 | self.bytes // 8, 1 << 26 | thread << 16 | ord("E") << 8 | ord("f")]
        if self.edv == 3:  # 2-bit real samples, at twice the bandwidth in kHz
            words += [3 << 24 | self.rate * (self.bytes - 32) * 4 // 2000, 0xACABFEED]
        return struct.pack("<%dI" % len(words), *words)

    def filler(self):
        return struct.pack("<4I", 1 << 31, 0, self.bytes // 8, 0) + FILL * 8


class Mark5b(Format):
    source, bytes, rate, period = "mark5b", 10016, 6400, Fraction(1, 6400)
    options = ["--near", "2016-06-01", "--rate", "6400"]

    def header(self, when, slot, thread):
        second, number = divmod(int(when * self.rate), self.rate)
        posix, leap = to_posix(second)
        code = int("%03d%05d%04d" % ((posix // 86400 + 40587) % 1000, posix % 86400 + leap,
                                     number * 10000 // self.rate), 16)
        rest = code << 16
        for bit in range(63, 15, -1):
            rest ^= (rest >> bit & 1) * 0x18005 << bit - 16
        return struct.pack("<4I", 0xABADDEED, number, code >> 16, (code & 0xFFFF) << 16 | rest)


class Drx(Format):
    source, bytes, threads, period = "lwa-drx", 4128, [12, 140, 20, 148], Fraction(40960, 196000000)

    def __init__(self, mhz=lambda slot, tuning: 0):
        self.mhz = mhz

    def labels(self, slot, thread):
        return thread >> 3 & 7, thread >> 7

    def header(self, when, slot, thread):
        tag = int((to_posix(int(when))[0] + when % 1) * 196000000) + 6440
        return struct.pack(">IB7xHHQI4x", 0xDEC0DE5C, thread, 10, 6440, tag,
                           round(self.mhz(slot, thread >> 3 & 7) / 196 * 2**32))


class Mark4(Format):
    source, rate, period = "mark4", 400, Fraction(1, 400)
    options = ["--near", "2016-06-01"]

    def __init__(self, tracks=16):
        self.tracks, self.bytes = tracks, 2500 * tracks

    def header(self, when, slot, thread):
        posix, leap = to_posix(int(when))
        t = time.gmtime(posix)
        digits = "%d%03d%02d%02d%02d%03d" % (t.tm_year % 10, t.tm_yday, t.tm_hour, t.tm_min,
                                             t.tm_sec + leap, when % 1 * 1000)
        rest = bits = int("1122334400000010ffffffff" + digits, 16) << 12
        for bit in range(159, 11, -1):
            rest ^= (rest >> bit & 1) * 0x180F << bit - 12
        words = [b"\0" * (self.tracks // 8), b"\xff" * (self.tracks // 8)]
        return b"".join(words[(bits | rest) >> bit & 1] for bit in range(159, -1, -1))


class Guppi(Format):
    source, period = "guppi-GBT", Fraction(960 * 1024, 3 * 10**9)

    def __init__(self, padding=0, **cards):
        """A card's value may be a function of the slot; None leaves the card out."""
        self.cards = cards
        self.bytes = -(-len(self.header(0, 0, 0)) // 512) * 512
        self.bytes += cards.get("BLOCSIZE", 16384) + padding

    def header(self, when, slot, thread):
        posix = to_posix(int(when - slot * self.period))[0]
        cards = dict(TELESCOP="'GBT     '", BLOCSIZE=16384, OBSNCHAN=4, NPOL=4, NBITS=8, OVERLAP=64,
                     TBIN="3.41333333333333e-07", PKTSIZE=1024, PKTIDX=15 * slot, DIRECTIO="'1'",
                     STT_IMJD=posix // 86400 + 40587, STT_SMJD=posix % 86400, STT_OFFS=0)
        cards.update(self.cards)
        text = "".join(("%-8s= %20s" % (name, value(slot) if callable(value) else value)).ljust(80)
                       for name, value in cards.items() if value is not None)
        return (text + "END".ljust(80)).encode()


def dada(data, **changes):
    """A PSRDADA file, by default of 4 bytes every 62.5 ns."""
    cards = dict(HDR_SIZE=4096, TELESCOPE="Parkes", SOURCE="J0437-4715  # a pulsar", PID="P456",
                 UTC_START="2016-03-01-00:00:00", OBS_OFFSET=0, FILE_SIZE=len(data), FREQ=1382,
                 BW=-16, TSAMP=0.0625, NBIT=8, NDIM=2, NPOL=2)
    cards.update(changes)
    text = "".join("%-12s %s\n" % card for card in cards.items() if card[1] is not None)
    return text.encode().ljust(cards["HDR_SIZE"], b"\0") + data


def filterbank(data, **changes):
    """A SIGPROC file, by default of 16 bytes every 64 us."""
    def text(words):
        return struct.pack("<i", len(words)) + words.encode()
    cards = dict(telescope_id=4, machine_id=0, data_type=1, source_name="B0531+21", fch1=1499.5,
                 foff=-1.0, nchans=16, nbits=8, nifs=1, tstart=57448.0, tsamp=64e-6)
    cards.update(changes)
    packers = {str: text, int: struct.Struct("<i").pack, float: struct.Struct("<d").pack}
    body = b"".join(text(name) + packers[type(value)](value) for name, value in cards.items())
    return text("HEADER_START") + body + text("HEADER_END") + data


class Described(Format):
    source, bytes, threads, period, cycle = "dish", 96, [1, 7], Fraction(1, 300), 6
    options = ["--format", "dish.format"]
    text = """# Seconds and thirds of a millisecond.
        source = dish
        frame_bytes = 96
        sync = 0 fe ed fa ce
        time = 4 u32be 1s
        time = 8 u16le bits 11-0 1/3 ms
        epoch = 2010-01-01T00:00Z
        leap_seconds = yes
        period = 1/300 s
        thread = 8 u16le bits 15-12
        code = 10 u8
        bands = 3
        pols = 2
        """

    def labels(self, slot, thread):
        return divmod(slot % 6, 2)

    def header(self, when, slot, thread):
        return (struct.pack(">II", 0xFEEDFACE, int(when) - elapsed(2010, 1, 1, 0, 0, 0))
                + struct.pack("<HB", thread << 12 | int(when % 1 * 3000), slot % 6))


def write(path, form, start, frames, jitter_seed=None, cut=0):
    """Write (slot, thread) pairs, or None for filler, as a sparse file; return its rows."""
    rows = []
    with open(path, "wb") as out:
        for index, frame in enumerate(frames):
            out.seek(index * form.bytes)
            if frame is None:
                out.write(form.filler())
                continue
            slot, thread = frame
            when = start + slot * form.period
            if jitter_seed is not None and form.jitter:  # a repeated frame has the same stamp
                rng = random.Random(jitter_seed << 32 | slot)
                when += Fraction(rng.randrange(-form.jitter, form.jitter, 20), 10**9)
            out.write(form.header(when, slot, thread))
            rows.append(Row(nanoseconds(when), form.source, thread, path, index * form.bytes,
                            form.bytes, *form.labels(slot, thread), slot))
        out.truncate(len(frames) * form.bytes - cut)
    return rows[:-1] if cut and frames[-1] else rows
