"""ndb_model.py INDEX SEED...: hold ndb-query against a row for each frame, on random files."""
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from fractions import Fraction

from ndb_frames import (Described, Drx, Guppi, Mark4, Mark5b, Muser, Vdif, elapsed, from_iso,
                        iso, nanoseconds, write)

FORMATS = [Muser(1), Muser(2), Muser(1, (2, 1)), Muser(2, (0, 0)), Vdif([1, 3, 0, 2]),
           Vdif([5, 900], rate=3, edv=0), Vdif(edv=0, legacy=True), Mark5b(), Drx(), Guppi(),
           Described(), Mark4()]
BOUND = 200000


def tool(*words, text=""):
    done = subprocess.run([str(word) for word in words], input=text.encode(), capture_output=True)
    assert done.returncode == 0, (words, done.stderr)
    return done.stdout


def ask(*words, text=""):
    lines = tool("ndb-query", "--db", sys.argv[1], *words, text=text).decode().splitlines()
    return [line.split("\t") for line in lines[1:]]


def equal(found, wanted, what):
    odd = [pair for pair in zip(found, wanted) if pair[0] != pair[1]]
    assert found == wanted, (what, len(found), len(wanted), odd[:2])


def choose_start(rng, form, slots):
    """Around midnight in Beijing or in Greenwich, or a leap second if the format can show one."""
    moments = [elapsed(2016, 2, 29, 16, 0, 0), elapsed(2016, 1, 1, 0, 0, 0)]
    if not isinstance(form, (Drx, Guppi)):
        moments += [elapsed(2017, 1, 1, 0, 0, 0) - 1, elapsed(2017, 1, 1, 0, 0, 0)]
    if isinstance(form, Guppi):
        return rng.choice(moments)
    return rng.choice(moments) - rng.randrange(slots) * form.period


def choose_frames(rng, form, slots):
    """The frames as they are recorded, and whether only a scan can be trusted with them."""
    burst = rng.choice([1, 1, 2, 3]) if isinstance(form, Vdif) else 1
    frames = [(slot + i, thread) for slot in range(0, slots, burst) for thread in form.threads
              for i in range(burst)]
    if isinstance(form, Vdif) and rng.random() < 0.3:
        frames.sort(key=lambda frame: frame[0] + 2 * rng.random())
    loss = rng.choice([0, 0.001, 0.01, 0.05, 0.2, 0.5])
    frames = [frame for frame in frames if rng.random() >= loss]
    for _ in range(rng.randrange(3)):  # whole cycles, which leave the loop code in step
        first = rng.randrange(slots)
        end = first + max(form.cycle, 1) * rng.randint(1, 2)
        frames = [frame for frame in frames if not first <= frame[0] < end]
    repeats = rng.choice([0, 0, 0, 1, 3])
    for _ in range(repeats):
        at = rng.randrange(len(frames))
        frames[at:at] = frames[max(at - rng.randint(1, 12), 0):at]
    for _ in range(rng.randrange(4) if isinstance(form, Vdif) else 0):
        at = rng.randrange(len(frames))
        frames[at:at + 3] = [None] * 3
    return frames, repeats > 0


def record(rng, form, start, frames):
    edges = [0] + sorted(rng.sample(range(20, len(frames) - 20, 20), rng.randrange(4)))
    names = rng.sample(range(10), len(edges))
    rows, seed = [], rng.randrange(1000)
    for name, first, end in zip(names, edges, edges[1:] + [len(frames)]):
        part = frames[first + rng.choice([0, 0, 2]):end - rng.choice([0, 0, 3])]
        cut = rng.choice([0, 0, 1, form.bytes // 2, form.bytes - 3])
        rows += write(os.path.realpath("model/%d" % name), form, start, part, seed, cut)
    return sorted(rows)


def index(rng, form, options):
    """At once, by way of a stream, or while a file grows."""
    way = rng.choice(["at once", "stream", "growing"])
    if way == "stream":
        tool("ndb-index", *options, "model", "-o", "runs.kv", *rng.choice([[], ["--text"]]))
        tool("ndb-index", "--db", sys.argv[1], "runs.kv")
        return
    if way == "growing":
        path = os.path.join("model", min(os.listdir("model")))
        tool("cp", "--sparse=always", path, "whole")
        os.truncate(path, rng.randrange(8 * form.bytes, os.path.getsize(path)))
        tool("ndb-index", "--db", sys.argv[1], *options, "model")
        os.replace("whole", path)
    tool("ndb-index", "--db", sys.argv[1], *options, "model")


def fields(row):
    return [iso(row.time), row.source, row.file] + [
        str(number) for number in (row.offset, row.bytes, row.band, row.pol, row.thread)]


def check_listing(form, rows):
    """Returns the rows with their derived times."""
    equal(ask("--exact"), [fields(row) for row in rows], "true stamps")
    by_place = {(row.file, str(row.offset)): row for row in rows}
    derived = []
    for found in ask():
        row = by_place.pop((found[2], found[3]))
        derived.append(row._replace(time=from_iso(found[0])))
        assert found == fields(derived[-1])
        assert abs(derived[-1].time - row.time) <= (BOUND if form.jitter else 0), row
    assert not by_place and derived == sorted(derived)
    return derived


def complete_cycles(form, rows):
    firsts = {}
    for row in rows:
        firsts.setdefault((row.thread, row.slot), row)
    sizes = Counter((thread, slot // form.cycle) for thread, slot in firsts)
    return [row for row in firsts.values()
            if sizes[row.thread, row.slot // form.cycle] == form.cycle]


def choose_filter(rng, form, rows):
    like = rng.sample(rows, rng.randint(1, 3))
    wanted = {name: [getattr(row, name) for row in like] for name in ("band", "pol", "thread")
              if getattr(like[0], name) != "nan" and rng.random() < 0.4}

    def passes(slot, thread):
        has = dict(zip(("band", "pol"), form.labels(slot, thread)), thread=thread)
        return all(has[name] in values for name, values in wanted.items())
    return ["--%s=%s" % (name, value) for name in wanted for value in wanted[name]], passes


def check_ranges(rng, form, rows, extra, origin=None):
    step = nanoseconds(form.period)
    ranges = []
    for _ in range(25):
        start = rng.choice(rows).time + rng.choice([-1, 0, 1, -step // 2])
        ranges.append((start, max(start, rng.choice(
            [start + step * rng.choice([0, 1, 8, 200]), rng.choice(rows).time]))))
    text = "".join("%s\t%s\n" % (iso(start), iso(end)) for start, end in ranges)
    options, passes = choose_filter(rng, form, rows)
    options += ["--batch"] + extra
    answers = [[row for row in rows if start <= row.time < end] for start, end in ranges]
    if "--overlap" in extra:
        ends = {row: nanoseconds(origin + (row.slot + 1) * form.period) for row in rows}
        answers = [[row for row in rows if max(start, row.time) < min(end, ends[row])]
                   for start, end in ranges]
    if "--cycles" in extra:
        answers = [complete_cycles(form, answer) for answer in answers]
    answers = [[row for row in answer if passes(row.slot, row.thread)] for answer in answers]
    texts = {row: fields(row) for row in rows}
    equal(ask(*options, text=text), [texts[row] + [str(number)] for number, answer
                                     in enumerate(answers, 1) for row in answer], options)
    equal(ask("--count", *options, text=text),
          [[str(len(answer)), str(number)] for number, answer in enumerate(answers, 1)], options)


def check_bytes(rng, rows):
    first = rng.choice(rows).time
    end = rows[min([row.time for row in rows].index(first) + 12, len(rows) - 1)].time
    wanted, seen = b"", set()
    for row in rows:
        if first <= row.time < end and (row.slot, row.thread) not in seen:
            seen.add((row.slot, row.thread))
            with open(row.file, "rb") as file:
                wanted += os.pread(file.fileno(), row.bytes, row.offset)
    assert wanted == tool("ndb-query", "--db", sys.argv[1], "--extract", "--start", iso(first),
                          "--end", iso(end))


def check_losses(rng, form, start, rows, narrow, has_filler):
    def time_of(slot):
        return nanoseconds(start + slot * form.period)
    first, end = 0, rows[-1].slot + 9
    options, passes = choose_filter(rng, form, rows) if narrow else ([], lambda *_: True)
    if narrow:
        first, end = sorted(rng.sample(range(end), 2))
    elif not has_filler:  # with no range, the recording's span counts
        first, end = min(row.slot for row in rows), max(row.slot for row in rows) + 1
    if narrow or has_filler:
        options += ["--start", iso(time_of(first - Fraction(1, 2))),
                    "--end", iso(time_of(end - Fraction(1, 2)))]
    gaps, totals = [], Counter()
    for thread in form.threads:
        seen = Counter(row.slot for row in rows if row.thread == thread)
        slots = sorted(seen)
        for slot in slots:
            if first <= slot < end and passes(slot, thread):
                totals.update({(thread, "frames"): 1, (thread, "duplicates"): seen[slot] - 1})
        for before, after in zip([-1] + slots, slots + [end]):
            missing = range(max(before + 1, first), min(after, end))
            lost = sum(passes(slot, thread) for slot in missing)
            if lost:
                gaps.append((missing.start, missing.stop, thread, lost))
                totals.update({(thread, "lost"): lost, (thread, "gaps"): 1})

    def slot_of(text):
        return round((Fraction(from_iso(text), 10**9) - start) / form.period)
    equal(sorted((slot_of(gap[0]), slot_of(gap[1]), int(gap[3]), int(gap[4]))
                 for gap in ask("--lost", *options)), sorted(gaps), options)
    if sys.argv[1].endswith(".ndb") and not narrow and not has_filler:
        with closing(sqlite3.connect(sys.argv[1])) as db:
            viewed = db.execute("SELECT thread, lost FROM ndb_gaps").fetchall()
        equal(sorted(viewed), sorted(gap[2:] for gap in gaps), "the view")
    for every in [], ["--every", rng.choice(["7ms", "0.25s", "1min"])]:
        found = Counter()
        for row in ask("--summary", *every, *options):
            found.update({(int(row[3]), name): int(value) for name, value
                          in zip(["frames", "duplicates", "lost", "gaps"], row[4:])})
        assert +found == +totals, (options, every, found, totals)


def trial(seed):
    rng = random.Random(seed)
    form = FORMATS[seed % len(FORMATS)]
    slots = rng.choice([600, 600, 3000]) // len(form.threads)
    start = choose_start(rng, form, slots)
    frames, repeats = choose_frames(rng, form, slots)
    os.mkdir("model")
    rows = record(rng, form, start, frames)
    index(rng, form, form.options + ["--scan"] * (repeats or rng.random() < 0.2))
    derived = check_listing(form, rows)
    check_ranges(rng, form, derived, [])
    check_ranges(rng, form, rows, ["--exact"])
    if not form.jitter:
        check_ranges(rng, form, rows, ["--overlap"] + rng.choice([[], ["--exact"]]), start)
    if form.cycle:
        check_ranges(rng, form, derived, ["--cycles"])
        check_ranges(rng, form, rows, ["--cycles", "--exact"])
    check_bytes(rng, derived)
    for narrow in False, True, True:
        check_losses(rng, form, start, rows, narrow, None in frames)
    tool("ndb-index", "--db", sys.argv[1], "--remove", "model")
    assert ask() == []
    shutil.rmtree("model")


with open("dish.format", "w") as description:
    description.write(Described.text)
for word in sys.argv[2:]:
    print("seed", word, flush=True)
    trial(int(word))
