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
		import random
		form = Muser(1)
		form.period += Fraction(200, 10**9)
		truth(write("m", form, START, slots(range(6000)), random.Random(1)))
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
	[ "$(rows --lost | cut -f 4,5 | paste -s)" = $'0\t100\t1\t100' ]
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
	refuses 1 'left out 2 invalid frames' index --scan --near 2017-07-01 m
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
		for number, form in enumerate([Muser(1), Muser(2), Vdif([0, 1]), Drx(), Guppi()]):
		    name = "f%d" % number
		    good = write(name, form, START, slots(range(40), form.threads))
		    hit = [1, 7, 9, 10, len(good) - 1] if number in (2, 4) else [0, 7, 9, 10, len(good) - 1]
		    hit = hit[1:] if number == 4 else hit
		    for at in hit:
		        patch(name, at * form.bytes, random.Random(at).randbytes(60))
		    rows += [row for at, row in enumerate(good) if at not in hit]
		truth(rows)
	END
	refuses 1 '5 faulty' index f?
	rows | diff - truth
}

@test "a file that begins inside a frame" {
	ndb-sim --frames 20 -o obs
	tail -c +777 obs/* >late
	says 'left out 99224 bytes of a cut frame' index late
	[ "$(rows | cut -f 4 | sed -n '1p;$p' | paste -s)" = $'99224\t1899224' ]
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
