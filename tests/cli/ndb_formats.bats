#!/usr/bin/env bats
# Reading each format: real files, reported failures, damage, and what only a scan can find.
# shellcheck disable=SC2034 # DB is read by the functions of ndb_common
load common
load ndb_common

REAL=(sample.vdif sample_vlbi.vdif 'sample_arochime.vdif --rate=390625' 'sample_bps1.vdif --rate=2000'
	'sample.m5b --near=2014-01-01' sample_puppi.raw drx-test.dat)

@test "every row of every real file" {
	need_data frames
	for spec in "${REAL[@]}"; do
		read -r name option <<<"$spec"
		DB=$name.ndb
		index ${option:+"$option"} "$DATA/frames/$name"
		for exact in '' --exact; do
			diff <(rows $exact | awk -F '\t' '{ print $4, $1, $8 }' | sort -n) \
				<(awk 'NR > 1 { print $1, $2, $4 }' "$DATA/frames/$name.tsv")
		done
		[ "$(ask --extract | wc -c)" = "$(wc -c <"$DATA/frames/$name")" ]
	done
	diff <(rows | awk -F '\t' '{ print $4, $6, $7 }' | sort -n) \
		<(awk 'NR > 1 { print $1, $6, $7 }' "$DATA/frames/drx-test.dat.tsv")
}

@test "real files with each frame cut out in turn" {
	need_data frames
	for spec in "${REAL[@]}"; do
		read -r name option <<<"$spec"
		DB=$name.ndb table=$DATA/frames/$name.tsv
		bytes=$(awk 'NR == 3 { print $1 }' "$table")
		mkdir "$name"
		frames <<-END
			data = open("$DATA/frames/$name", "rb").read()
			for at in range(0, len(data), $bytes):
			    open("$name/%d" % at, "wb").write(data[:at] + data[at + $bytes:])
		END
		index ${option:+"$option"} "$name"
		diff <(rows | awk -F '\t' '{ sub(".*/", "", $3); print $3, $4, $1, $8 }' | sort) \
			<(awk -v bytes="$bytes" 'NR > 1 { rest[$1] = $2 " " $4 } END {
				for (cut in rest) for (at in rest) if (at != cut)
					print cut, at - (at + 0 > cut + 0) * bytes, rest[at] }' "$table" | sort)
	done
}

@test "the damaged DRAO file is named, and the others are indexed" {
	need_data frames
	refuses 1 'drao_corrupted.vdif: byte 10064: damaged VDIF' \
		index "$DATA"/frames/sample{_drao_corrupted,}.vdif
	refuses 1 'damaged VDIF' index --rate 390625 "$DATA/frames/sample_drao_corrupted.vdif"
	[ "$(count)" = 16 ]
}

@test "MUSER's stamp is Beijing time, in binary fields" {
	frames <<-END
		open("m", "wb").write((b"U" * 28 + bytes(4) + bytes.fromhex("4c2862c5080bfb00")).ljust(100000, b"\0"))
	END
	index m
	[ "$(rows | cut -f 1,2)" = $'2015-11-01T04:08:49.354161240Z\tmuser-1' ]
}

@test "old MUSER-I files get their polarisation from neighbours, and a lone frame has none" {
	frames <<-END
		kept = [s for s in range(1, 400) if s not in (10, 21, 22, 23, 101, 103, 200, 202)]
		for year, month in (2014, 6), (2015, 3):
		    rows = write("%d" % year, Muser(1, old=True), elapsed(year, month, 1, 0, 0, 0), slots(kept))
		    truth([r._replace(pol="nan") if r.slot in (102, 201) else r for r in rows], "%d.truth" % year)
		truth(write("coded", Muser(1), elapsed(2015, 3, 2, 0, 0, 0), slots(kept)), "coded.truth")
	END
	index 2014 2015 coded
	rows | diff - <(cat {2014,2015,coded}.truth)
	rows --exact | diff - <(cat {2014,2015,coded}.truth)
}

@test "offsets past 4 GB, found from a few headers" {
	ndb-sim --array 2 --frames 21500 --lossy-files 1 --truth truth -o obs
	says '21500 frames in .* from [0-9]{2,3} headers' index obs
	ask --exact | cmp - truth
	last=$(rows | tail -n 1)
	[ "$(cut -f 4 <<<"$last")" = 4402995200 ]
	ask --extract --start "${last%%$'\t'*}" | cmp - <(tail -c 204800 obs/*)
}

@test "a drifting, jittering clock keeps to the bound, and loses no frames" {
	frames <<-END
		form = Muser(1)
		form.period += Fraction(200, 10**9)
		truth(write("m", form, START, slots(range(6000)), jitter_seed=1))
	END
	for way in '200e-6 --force' '100e-6 --scan'; do
		index "${way#* }" m
		rows | paste - truth | awk -F '\t' -v bound="${way% *}" '
			{ off = substr($1, 18, 12) - substr($9, 18, 12) }
			$4 != $12 || off * off > bound * bound * 1.0001 { exit 1 }'
		[ -z "$(rows --lost)" ]
	done
}

@test "a change of mode within a file" {
	frames <<-END
		rows = write("a", Muser(1), START, slots(range(100)))
		later = write("b", Muser(1, (3, 1)), START, slots(range(100, 150)))
		open("a", "ab").write(open("b", "rb").read())
		truth(rows + [r._replace(file="a", offset=r.offset + 10**7) for r in later])
	END
	index a
	rows | diff - truth
}

@test "a repeat that a probe sees leads to a scan" {
	frames <<<'truth(write("m", Muser(1), START, slots([*range(300), *range(290, 700)])))'
	says 'time repeats or steps back in 1 places' index m
	rows | diff - truth
	[ "$(rows --summary | cut -f 5-8)" = $'700\t10\t0\t0' ]
}

@test "a repeat that cancels a loss needs --scan, and is caught before bytes are handed out" {
	frames <<<'truth(write("m", Muser(1), START, slots([*range(100), 99, *range(100, 108), *range(109, 300)])))'
	index m
	refuses 1 'byte 10000000: the header is not that of .* --scan' ask --exact
	refuses 1 'the header is not' ask --extract -o out
	[ ! -e out ]
	index --scan m
	rows | diff - truth
}

@test "DRX threads that change places lead to a scan" {
	frames <<-END
		order = slots(range(400), Drx.threads)
		for at in 8, 1000:
		    order[at], order[at + 1] = order[at + 1], order[at]
		truth(write("d", Drx(), START, order))
	END
	index d
	rows | diff - truth
}

@test "DRX is bisected, and its times stay exact" {
	frames <<<'truth(write("d", Drx(), START, slots([*range(2000), *range(2003, 5000)], Drx.threads)))'
	says '19988 frames in 8 runs, from [0-9]{3} headers' index d
	rows | diff - truth
}

@test "baseband 492: VDIF filler frames are lost, but take up their bytes" {
	frames <<<'truth(write("v", Vdif([0, 1]), START, [None] * 3 + slots(range(5), [0, 1]) + [None] * 200 + slots(range(105, 110), [0, 1]) + [None]))'
	says 'left out 204 invalid frames' index v
	rows | diff - truth
	[ "$(rows --lost | cut -f 4,5 | paste -s)" = $'0\t1\t1\t1\t0\t100\t1\t100' ]
	frames <<<'write("none", Vdif(), START, [None] * 4)'
	refuses 1 'every VDIF frame is marked invalid' index none
}

@test "baseband 271 and 274: a cut last frame is reported and left out" {
	frames <<-END
		truth(write("v", Vdif(), START, slots(range(9)), cut=32)
		      + write("m", Mark5b(), START + 1, slots(range(9)), cut=10009))
	END
	says 'v: left out 1000 bytes of a cut frame' index v
	says 'm: left out 7 bytes of a cut frame' index --near 2016-01-01 m
	rows | diff - truth
}

@test "baseband 13 and 359: threads in bursts, and a first set that lacks one" {
	frames <<-END
		order = [(slot + i, thread) for slot in range(0, 200, 2) for thread in range(8) for i in (0, 1)]
		truth(write("v", Vdif(), START, order[3:]))
	END
	says '1597 frames in 9 runs' index v
	rows | diff - truth
}

@test "kotekan 498: VDIF seconds include leap seconds, unless the user says not" {
	frames <<<'write("v", Vdif(), START, slots(range(2)))'
	index v
	[ "$(rows | cut -f 1 | sed -n 1p)" = 2016-03-01T00:00:00.000000000Z ]
	index --posix-seconds v
	[ "$(rows --exact | cut -f 1 | sed -n 1p)" = 2016-03-01T00:00:02.000000000Z ]
}

@test "baseband 272: Mark 5B offsets after missing frames and missing bytes" {
	frames <<-END
		rows = write("m", Mark5b(), START, slots([*range(20), *range(25, 60)]))
		data = open("m", "rb").read()
		open("m", "wb").write(data[:30 * 10016 + 100] + data[30 * 10016 + 1100:])
		truth(rows[:30] + [r._replace(offset=r.offset - 1000) for r in rows[31:]])
	END
	refuses 1 'm: byte 300480: damaged; left out 9016 bytes' index --near 2016-01-01 m
	rows --exact | diff - truth
	[ "$(rows --lost | cut -f 5 | paste -s)" = $'5\t1' ]
	refuses 1 'm: is still damaged' index m
}

@test "Mark 5B: --near, the rate, the checksum and filler" {
	frames <<-END
		rows = write("m", Mark5b(), START, slots(range(40)))
		patch("m", 5 * 10016 + 16, b"\x44\x33\x22\x11" * 2500)
		patch("m", 6 * 10016 + 16, b"\x44\x33\x22\x11" * 2499)
		patch("m", 7 * 10016, b"\x44\x33\x22\x11" * 2504)
		patch("m", 9 * 10016 + 8, b"\x01")
		truth(r for r in rows if r.slot not in (5, 7, 9))
	END
	refuses 1 'thousands of the MJD.*--near' index m
	refuses 1 'contradict 3200 frames a second' index --near 2016-01-01 --rate 3200 m
	refuses 1 'left out 2 invalid frames' index --near 2017-07-01 m
	rows | diff - truth
	refuses 1 damaged index --near 2018-01-01 m
	[ "$(rows | cut -c 1-10 | uniq)" = 2018-11-26 ]
}

@test "VDIF's rate is asked for, or taken from where seconds end, and never contradicted" {
	frames <<-END
		form = Vdif(rate=50, edv=0)
		write("short", form, START, slots(range(10, 30)))
		truth(write("long", form, START, slots([*range(40, 49), *range(50, 170)])))
	END
	refuses 1 'short: the headers give no frame rate.*--rate' index short
	refuses 1 'byte 10320: frame number 20 is too high for 20' index --rate 20 short
	says 'long: taking 50 frames a second' index long
	rows --exact | diff - truth
}

@test "--rate overrules a rate in the headers only if the frame numbers refute that" {
	mkdir obs
	frames <<-END
		rows = write("obs/stated", Vdif(), START, slots(range(100, 120)))
		rows += write("obs/bare", Vdif(rate=1000, edv=0), START + 9, slots(range(500, 520)))
		for name, kilohertz, first in ("high", 2000, 5240), ("low", 100, 7600):
		    rows += write(name, Vdif(), START, slots(range(first, first + 20)))
		    for at in range(20):
		        patch(name, at * 1032 + 16, (3 << 24 | kilohertz).to_bytes(4, "little"))
		truth(rows)
	END
	refuses 1 'bare: the headers give no frame rate' index obs
	refuses 1 'stated: the headers state 250 frames a second, not 1000' index --rate 1000 obs
	says '2 unchanged' index obs
	index --rate 250 high low
	rows --exact | diff - truth
}

@test "too high a --rate draws a warning" {
	frames <<<'write("v", Vdif(edv=0), START, slots([*range(240), *range(250, 490), *range(500, 600)]))'
	says 'at 500 frames a second, the end of every second is lost' index --rate 500 v
	index --rate 250 v 2>said
	run ! grep -q 'every second' said
}

@test "a damaged frame number costs one frame, and does not set the rate" {
	frames <<-END
		rows = []
		for name, form in ("stated", Vdif()), ("bare", Vdif(edv=0)), ("m", Mark5b()):
		    good = write(name, form, START, slots(range(600)))
		    for at in 70, 249, 599:
		        patch(name, at * form.bytes + 5, b"\x40")
		    rows += [row for row in good if row.slot not in (70, 249, 599)]
		truth(rows)
	END
	refuses 1 'stated: byte 72240: damaged' index --near 2016-01-01 stated bare m
	rows --exact | diff - truth
}

@test "VDIF of extended version 1 may state either the bandwidth or the sample rate" {
	frames <<-END
		rows = []
		for name, kilohertz in ("bandwidth", 500), ("samples", 1000):
		    rows += write(name, Vdif(), START, slots(range(240, 260)))
		    for at in range(20):
		        patch(name, at * 1032 + 16, (1 << 24 | kilohertz).to_bytes(4, "little"))
		truth(rows)
	END
	says 'samples: taking 250 frames a second' index bandwidth samples
	rows --exact | diff - truth
}

@test "damage at the start, in the middle and at the end costs only the frames that it hits" {
	frames <<-END
		import random
		rows = []
		for number, form in enumerate([Muser(1), Muser(2), Vdif([0, 1]), Drx(), Guppi(), Mark4()]):
		    name = "f%d" % number
		    good = write(name, form, START, slots(range(40), form.threads))
		    hit = [0, 7, 9, 10, len(good) - 1]
		    for at in hit:
		        patch(name, at * form.bytes, random.Random(at).randbytes(60))
		    rows += [row for at, row in enumerate(good) if at not in hit]
		truth(rows)
	END
	refuses 1 '6 faulty' index --near 2016-01-01 f?
	rows | diff - truth
}

@test "a file that begins inside a frame" {
	ndb-sim --frames 20 -o obs
	tail -c +777 obs/* >late
	says 'left out 99224 bytes of a cut frame' index late
	[ "$(rows | cut -f 4 | sed -n '1p;$p' | paste -s)" = $'99224\t1899224' ]
}

@test "files that begin in mid-frame, with fill, or with both, are indexed from their first whole frame" {
	frames <<-END
		import random
		rows, noise = [], random.Random(1).randbytes
		for number, form in enumerate([Vdif([0, 1]), Mark5b(), Guppi(), Mark4(8), Drx()]):
		    good = write("whole", form, START, slots(range(20), form.threads))
		    data = open("whole", "rb").read()
		    many = 2**20 // form.bytes + 2
		    for kind, front in enumerate([noise(333), FILL * (3 * form.bytes // 4), bytes(2 * form.bytes),
		                                  noise(77) + FILL * (many * form.bytes // 4)]):
		        name = "f%d%d" % (number, kind)
		        open(name, "wb").write(front + data)
		        rows += [row._replace(file=name, offset=row.offset + len(front)) for row in good]
		good = write("whole", Vdif(), START, [None] * 30 + slots(range(20)))
		open("f50", "wb").write(open("whole", "rb").read()[20:])
		truth(rows + [row._replace(file="f50", offset=row.offset - 20) for row in good])
	END
	says 'f01: left out 3 invalid frames' index --near 2016-01-01 f??
	rows --exact | diff - truth
	DB=one.ndb
	index --near 2016-01-01 f11
	[ "$(rows --lost | cut -f 2,5)" = $'2016-03-01T00:00:00.000000000Z\t3' ]
}

@test "tables of small numbers are not taken for VDIF that begins in mid-frame" {
	frames <<-END
		import struct
		open("counts", "wb").write(b"\xff" * 9 + b"".join(struct.pack("<4I", 7, i // 8, 8, 0) for i in range(9000)))
	END
	refuses 1 'counts: is not MUSER, VDIF' index --rate 2000 counts
}

@test "fill in mid-file is found without --scan, and a frame that lacks one packet is reported" {
	frames <<-END
		rows = []
		for name, form in ("m4", Mark4(8)), ("m5", Mark5b()), ("v", Vdif()):
		    good = write(name, form, START, slots(range(300)))
		    patch(name, 100 * form.bytes, FILL * (2 * form.bytes // 4))
		    patch(name, 150 * form.bytes, FILL * 250)
		    if name != "v":
		        patch(name, 200 * form.bytes + 5008, FILL * 1252)
		    rows += [row for row in good if row.slot not in (100, 101, 150)]
		truth(rows)
	END
	says 'm5: 1 frames lack some of their packets' index --near 2016-01-01 m4 m5 v
	rows | diff - truth
	[ "$(rows --summary | cut -f 7,8 | uniq)" = $'3\t2' ]
	says '2 frames of these files lack some of their packets' ask --summary
	run ! grep -e --scan "$BATS_TEST_TMPDIR/stderr"
}

@test "GUPPI blocks whose packets were dropped, as both kinds of recorder count them" {
	frames <<-END
		dropped = lambda slot: {50: 16, 51: 16, 70: 9}.get(slot, 0)
		rows = write("old", Guppi(NPKT=16, NDROP=dropped), START, slots(range(200)))
		rows += write("new", Guppi(NPKT=lambda slot: 16 - dropped(slot), NDROP=dropped,
		                           DROPSTAT=lambda slot: "'%d/16'" % dropped(slot)), START + 1, slots(range(200)))
		truth(row for row in rows if row.slot not in (50, 51))
	END
	index old new
	rows | diff - truth
	[ "$(rows --files | cut -f 7,9,12 | uniq)" = $'1\t2\t1' ]
}

@test "GUPPI with SYNCTIME counts from PKTSTART, and DIRECTIO pads the block" {
	frames <<-END
		# 10 hours after the sync, in samples of 4 us; a block has 1000, in 16000 bytes.
		first = 9 * 10**9
		ata = dict(TELESCOP="'ATA'", BLOCSIZE=16000, NPOL=2, OVERLAP=0, TBIN=4e-6, PIPERBLK=1000,
		           SYNCTIME=1456790400, PKTSTART=first, PKTIDX=lambda slot: first + 1000 * slot,
		           STT_IMJD=57448, STT_SMJD=36000)
		write("ata", Guppi(384, **ata), START, slots([0, 1, 3]))
		write("unpadded", Guppi(**ata), START, slots([0, 1, 3]))
		write("no-start", Guppi(384, **dict(ata, PKTSTART=None)), START, slots([0, 1, 3]))
		write("one-pol", Guppi(384, **dict(ata, NPOL=1, OBSNCHAN=8)), START, slots([0, 1, 3]))
		write("no-sync", Guppi(384, **dict(ata, SYNCTIME=None, STT_SMJD=0)), START, slots([0, 1, 3]))
	END
	for name in ata unpadded no-start one-pol no-sync; do
		DB=$name.ndb
		index $name
		[ "$(rows | cut -c 1-23 | paste -s)" = "$(printf '2016-03-01T10:00:00.0%s\n' 00 04 12 | paste -s)" ]
		ask --extract | cmp - $name
	done
}

@test "threads whose stamps lie months apart are named, and the rate is not blamed" {
	need_data frames
	says 'threads 0 and 1 .* stamped 166 days apart' index "$DATA/frames/sample_vlbi.vdif"
	run ! grep -e --rate "$BATS_TEST_TMPDIR/stderr"
}

@test "Mark 4: any number of tracks, the decade and the rate" {
	frames <<-END
		truth(sum((write("m%d" % tracks, Mark4(tracks), START + tracks, slots([*range(6), 9]))
		           for tracks in (8, 16, 32, 64)), []))
		write("one", Mark4(), START, slots([3]))
	END
	refuses 1 'lack the decade.*--near' index m8
	refuses 1 '2.5 ms apart, which contradicts --rate 800' index --near 2016-01-01 --rate 800 m8
	index --near 2019-06-01 m*
	rows --exact | diff - truth
	refuses 1 'm8 and .*m16 differ in format or frame size' ask --extract
	DB=one.ndb
	refuses 1 'give no frame rate' index --near 2025-01-01 one
	index --near 2025-01-01 --rate 400 one
	[ "$(rows | cut -c 1-24)" = 2026-03-02T00:00:00.0075 ]
}

@test "PSRDADA: times, a lost file, and an extract that spans files" {
	mkdir obs
	frames <<-END
		import random
		data = random.Random(1).randbytes(256000)
		for at in 0, 64000, 192000:
		    open("obs/%d" % at, "wb").write(dada(data[at:at + 64000], OBS_OFFSET=64000000 + at))
		open("obs/part", "wb").write(dada(data[60000:70000], OBS_OFFSET=64060000))
		open("obs/template", "wb").write(dada(b"").rstrip(b"\0") + b"# a comment\n" * 400)
		open("wanted", "wb").write(dada(data[32000:96000], OBS_OFFSET=64032000))
	END
	says 'indexed 4 files.* 1 not of frames' index obs
	[ "$(rows --lost | cut -f 1,3,5)" = $'2016-03-01T00:00:01.002000000Z\tdada-Parkes\t16000' ]
	[ "$(rows --files | cut -f 13-16 | uniq)" = $'J0437-4715\tP456\t1374\t1390' ]
	ask --extract --start 2016-03-01T00:00:01.0005 --end 2016-03-01T00:00:01.0015 -o cut.dada
	cmp <(tail -c +4097 cut.dada) <(tail -c +4097 wanted)
	diff <(head -c 4096 cut.dada | tr -d '\0' | tr -s ' ') <(head -c 4096 wanted | tr -d '\0' | tr -s ' ')
	refuses 1 'no samples from 2016-03-01T00:00:01.002.*extract each side' ask --extract
	refuses 2 'does not go with --batch' ask --extract --batch <<<'57448 2016-03-01T00:00:01.001'
}

@test "PSRDADA: other ways to give the start, blocks, fast sampling, and faulty headers" {
	frames <<-END
		for name, cards in dict(
		        mjd=dict(UTC_START="unset", MJD_START="57448.500000000000"),
		        pico=dict(PICOSECONDS=107083414, RESOLUTION=1024, OBS_OFFSET=None),
		        fast=dict(TSAMP=0.00048828125, NBIT=2, NDIM=1, NPOL=1, HDR_SIZE=8192, OBS_OFFSET=512),
		        apart=dict(MJD_START="57448.000011574074"), undated=dict(UTC_START=None),
		        bits=dict(NBIT="eight"), zero=dict(TSAMP=0)).items():
		    open(name, "wb").write(dada(bytes(4096), **cards))
	END
	says 'apart: MJD_START differs by 1 s from UTC_START' index mjd pico fast apart
	rows --files | cut -f 3-5 | sed 's/2016-03-01T//g' | diff - <(printf '%sZ\t%sZ\t%s\n' \
		00:00:00.000000000 00:00:00.000064000 1024 00:00:00.000001000 00:00:00.000009000 4096 \
		00:00:00.000107083 00:00:00.000171083 4 12:00:00.000000000 12:00:00.000064000 1024)
	refuses 1 'neither UTC_START nor MJD_START' index undated
	refuses 1 'lacks a number for TSAMP, NBIT' index bits
	refuses 1 'impossible' index zero
}

@test "PSRDADA: antennas in a sample, the old OFFSET, PICOSECONDS beside a fraction, and NDAT" {
	frames <<-END
		for name, cards in dict(
		        all=dict(NANT=4, BYTES_PER_SECOND=256000000), one=dict(NANT=4, BYTES_PER_SECOND=64000000),
		        unsure=dict(NBEAM=4), stale=dict(BYTES_PER_SECOND=128000000),
		        old=dict(OBS_OFFSET=None, OFFSET=64000000, NDAT=1024), blocks=dict(BLOCK_HEADER_BYTES=16),
		        both=dict(UTC_START="2016-03-01-00:00:00.25", PICOSECONDS=250000001000)).items():
		    open(name, "wb").write(dada(bytes(4096), **cards))
	END
	span() { DB=$1.ndb && index "$1" && rows --files | cut -f 3,4 | sed 's/2016-03-01T00:00://g'; }
	[ "$(span all)" = $'00.000000000Z\t00.000016000Z' ]
	[ "$(span one)" = $'00.000000000Z\t00.000064000Z' ]
	[ "$(span both)" = $'00.250000001Z\t00.250064001Z' ]
	[ "$(span old)" = $'01.000000000Z\t01.000064000Z' ]
	DB=old.ndb ask --extract --start 2016-03-01T00:00:01.000032 -o half
	[ "$(span half)" = $'01.000032000Z\t01.000064000Z' ]
	run ! grep -aE '^(NDAT|OFFSET)' half
	says 'one antenna and one beam' index unsure
	says 'BYTES_PER_SECOND is 128000000, but .* 64000000' index stale
	refuses 1 BLOCK_HEADER_BYTES index blocks
}

@test "a stuck sampler is not taken for MUSER's sync in a file that begins inside a frame" {
	frames <<-END
		form = Vdif()
		write("whole", form, START, slots(range(601)))
		stamp = Muser(1).header(START, 0, 0)[:40]
		patch("whole", 5 * form.bytes + 100, stamp)
		open("cut", "wb").write(open("whole", "rb").read()[500:])
	END
	index cut
	[ "$(rows --summary | cut -f 3,5,7)" = $'vdif-Ef\t600\t0' ]
}

@test "a thread that has no valid frame is not passed over in silence" {
	frames <<-END
		write("dead", Vdif(), START, [frame for slot in range(600) for frame in [(slot, 0), None]])
		write("gap", Vdif(), START, [None if 100 <= slot < 400 else (slot, 0) for slot in range(600)])
	END
	index dead
	says 'about (599|600) invalid frames fit in no gap' ask --summary
	says 'no frames of such a thread' ask --lost --thread 1
	DB=gap.ndb
	index gap
	[ -z "$(ask --summary 2>&1 >/dev/null)" ]
}

@test "a file that is filled in place keeps its options" {
	frames <<<'write("whole", Vdif(edv=0), START, slots(range(100)))'
	head -c 10320 whole >live
	truncate -r whole live
	refuses 1 damaged index --rate 250 --source dish live
	cp whole live
	index live
	[ "$(rows --summary | cut -f 3,5,7)" = $'dish\t100\t0' ]
}

@test "--frequency chooses a tuning of DRX, unless the tuning changes" {
	frames <<-END
		write("whole", Drx(lambda slot, tuning: [73.5, 36.75][tuning - 1]), START, slots(range(100), Drx.threads))
		write("stepped", Drx(lambda slot, tuning: 73.5 if slot < 80 else 49), START + 1, slots(range(100), Drx.threads))
	END
	head -c $((4128 * 399)) whole >fixed
	index fixed
	cp whole fixed
	index fixed stepped
	[ "$(rows --files | cut -f 15,16 | paste -s)" = $'26.95\t83.3\tnan\tnan' ]
	rows --frequency 27 | diff - <(rows --band 2 --end 2016-03-01T00:00:01)
	[ "$(rows --frequency 83 --summary | cut -f 4,5,7 | paste -s)" = $'12\t100\t0\t140\t100\t0' ]
	[ "$(count --frequency 46-64)" = 400 ]
	[ "$(count --frequency 47-63)" = 0 ]
	says 'tunings at 73.5 and 36.75 MHz' ask --frequency 55
	says 'left out 1 files for which the index has no frequency' ask --frequency 73
	ndb-index fixed | ndb-index --db streamed.ndb
	[ "$(DB=streamed.ndb count --frequency 73 --source 'lwa-drx , other')" = 200 ]
}

@test "SIGPROC: a spectrum is a frame, a beam is a thread, and an extract has its own tstart" {
	frames <<-END
		import random
		data = random.Random(1).randbytes(32000)
		files = dict(a=filterbank(data[:16000], nsamples=1000),
		             b=filterbank(data[16000:] + b"cut", tstart=57448 + 0.064 / 86400),
		             beam=filterbank(data, ibeam=3), odd=filterbank(data, colour=1),
		             folded=filterbank(data, data_type=3), bary=filterbank(data, barycentric=1),
		             wanted=filterbank(data[8000:24000], nsamples=1000, tstart=57448 + 0.032 / 86400))
		for name, content in files.items():
		    open(name, "wb").write(content)
	END
	says 'b: left out 3 bytes' index a b beam
	[ "$(rows --summary | cut -f 3-7,10 | paste -s)" = $'sigproc-4\t0\t2000\t0\t0\t1\tsigproc-4\t3\t2000\t0\t0\t1' ]
	[ "$(rows --files | cut -f 13,15,16 | uniq)" = $'B0531+21\t1484\t1500' ]
	refuses 1 'differ in sampling, band, beam or target' ask --extract
	ask --extract --thread 0 --start 2016-03-01T00:00:00.032 --end 2016-03-01T00:00:00.09599 | cmp - wanted
	refuses 1 "unknown name 'colour'" index odd
	refuses 1 'data_type is 3' index folded
	says 'barycentric' index bary
}

@test "descriptions: a file header, floating-point time, coarse stamps and an invalid flag" {
	frames <<-END
		import struct
		open("real", "wb").write(b"preamble" + b"".join(
		    struct.pack(">dBB6x", 1456790400 + i / 10, i == 3, 5) for i in range(50) if i != 7))
		open("coarse", "wb").write(b"".join(struct.pack("<I12x", i * 1000 // 30) for i in range(3000)))
	END
	printf '\xef\xbb\xbfframe_bytes=16\r\nskip_bytes = 8 # once\r\nTIME = 0 f64be s1\r\n' >bad.format
	refuses 1 'bad.format: line 3: time: its unit: expected a span' index --format bad.format real
	printf '%s\n' 'frame_bytes = 16' 'skip_bytes = 8' 'time = 0 f64be 1s' 'period = 0.1' \
		'invalid = 8 u8' 'band = 9 u8' >real.format
	says 'left out 1 invalid' index --format real.format real
	[ "$(rows | sed -n 4p | cut -f 1,2,4-)" = $'2016-03-01T00:00:00.400000095Z\tframes\t72\t16\t5\tnan\t0' ]
	printf '%s\n' 'source = camera' 'frame_bytes = 16' 'time = 0 u32le 1ms' 'period = 1/30' \
		'epoch = 2020-01-01T00:00+01:00' >coarse.format
	says '3000 frames in 1 runs' index --format coarse.format coarse
	rm ./*.format
	[ "$(rows --source camera | sed -n 3p | cut -f 1)" = 2019-12-31T23:00:00.066666667Z ]
	[ "$(rows --source camera --exact | sed -n 3p | cut -f 1)" = 2019-12-31T23:00:00.066000000Z ]
}

@test "faulty descriptions are explained" {
	while IFS='|' read -r line message; do
		printf '%s\n' 'frame_bytes = 16' 'time = 0 u32le 1ms' 'period = 10ms' "$line" >f
		refuses 1 "^ndb-index: f: .*$message" index --format f f
	done <<-END
		colour = red|line 4: unknown name 'colour'
		period = 1s|period is given twice
		band = 16 u8|past the frame's 16 bytes
		band = 4 i8|expected an offset and a type
		pol = 4 u8 bits 8-0|expected bits
		sync = 4 abc|bytes in hex
		tolerance = 5ms|below half the period
		bands = 4|a cycle needs a field
		code = 4 u8|code needs bands
		epoch = 1/1/2000|not an ISO 8601 time
		just words|expected NAME = VALUE
	END
}
