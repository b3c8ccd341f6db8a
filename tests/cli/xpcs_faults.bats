#!/usr/bin/env bats
# shellcheck disable=SC2016 # the pipelines are expanded by an inner shell
# Each fault ends in a clear message and a failed pipeline, with no result and no litter.

load common
load xpcs_tools

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	py <<-'END'
		frames = files.speckle(60)
		files.write_strips("q.h5")
		files.write_strips("rigaku-q.h5", 512, 1024)
		files.write_imm("run.imm", frames)
		files.write_imm("other.imm", files.speckle(60, seed=2))
		files.rigaku_words(frames).tofile("run.bin")
		files.write_stack("run.h5", frames, filter_id=files.BITSHUFFLE)
		files.write_eiger("eiger", frames, 20)
		files.write_virtual("virtual.h5", [(f"eiger_data_00000{n + 1}.h5", 20 * n, 20) for n in range(3)], frames.shape, "u2")
	END
}

setup() {
	enter_sandbox
	cp "$BATS_FILE_TMPDIR"/*.* .
}

# fails PATTERN PIPELINE: even without pipefail, the pipeline and a qnorm after it fail and say
# PATTERN first.  The tools after the one at fault may add that their input ended.
fails() {
	refuses 1 "$1" bash -c "$2 | qnorm -o g2.tsv"
	head -n 1 "$BATS_TEST_TMPDIR/stderr" | grep -Eq -- "$1"
	[ "$(wc -l <"$BATS_TEST_TMPDIR/stderr")" -le 4 ]
	[ ! -e g2.tsv ]
	[ -z "$(ls -A "$TMPDIR")" ]
}

# map_fails PATTERN ARGUMENTS: the same for the usual pipeline.
map_fails() {
	fails "$1" "xpcs-map $2 | xpcs-sort | xpcs-corr"
}

@test "a cut file" {
	for cut in 1500 30000 -1; do
		head -c $cut run.imm >cut.imm
		map_fails 'cut.imm: .*cut short' '--qmap q.h5 cut.imm'
		map_fails 'stdin: .*cut short' '--qmap q.h5 <cut.imm'
	done
	head -c 600 run.imm >cut.imm
	map_fails 'cut.imm: .*cut short' '--qmap q.h5 cut.imm'
	head -c -3 run.bin >cut.bin
	map_fails 'cut.bin: .*cut short' '--qmap rigaku-q.h5 cut.bin'
	map_fails 'stdin: .*cut short' '--qmap rigaku-q.h5 <cut.bin'
	head -c -100 run.h5 >cut.h5
	map_fails 'cut.h5: .*cut short' '--qmap q.h5 cut.h5'
	truncate -s -100 eiger_data_000003.h5
	map_fails 'eiger_data_000003.h5' '--qmap q.h5 eiger_master.h5'
	map_fails 'eiger_data_000003.h5' '--qmap q.h5 virtual.h5'
}

@test "a file that holds no frames" {
	: >empty
	head -c 5000 /dev/zero >zeros
	seq 1000 >text
	gzip <run.imm >run.imm.gz
	mkdir folder
	map_fails 'empty: is empty' empty
	for file in zeros text run.imm.gz; do
		map_fails "$file: is in none of the formats" $file
	done
	map_fails 'absent: No such file' absent
	map_fails 'folder: Is a directory' folder
	map_fails 'q.h5: has no frames in the usual places' q.h5
	map_fails 'cannot be read from a pipe' '<run.h5'
}

@test "a pixel out of range" {
	printf '\350\002\0\0' | dd of=run.imm bs=1 seek=1024 conv=notrunc status=none
	map_fails 'run.imm: frame 0: pixel 744 is outside the 24 x 31 frame' '--qmap q.h5 run.imm'
	printf '\010' | dd of=run.bin bs=1 seek=$((8 * 2000 + 4)) conv=notrunc status=none
	map_fails 'run.bin: frame [0-9]+: pixel [0-9]+ is outside' '--qmap rigaku-q.h5 run.bin'
}

@test "damage in the middle of a file" {
	py <<-'END'
		frames = files.speckle(6)
		blocks = [files.imm_frame(frame, number) for number, frame in enumerate(frames)]
		open("slipped.imm", "wb").write(b"".join(blocks[:3]) + b"\0" * 6 + b"".join(blocks[3:]))
		open("reshaped.imm", "wb").write(blocks[0] + files.imm_frame(frames[1].T, 1))
		open("kinetics.imm", "wb").write(blocks[0][:120] + b"\1" + blocks[0][121:])
		for name, step in ("late.bin", 50), ("early.bin", -3):
		    words = np.fromfile("run.bin", "i8")
		    words[3000] += step << 40
		    words.tofile(name)
		with h5py.File("run.h5", "a") as file:
		    stack = file[files.STACK].id
		    stack.write_direct_chunk((7, 0, 0), stack.read_direct_chunk((7, 0, 0))[1][:-9])
	END
	map_fails 'slipped.imm: byte [0-9]+: no IMM header' slipped.imm
	map_fails "shape differs" reshaped.imm
	map_fails 'kinetics mode' kinetics.imm
	for file in late.bin early.bin; do
		map_fails 'not in order of frame' $file
		map_fails 'not in order of frame' "<$file"
		fails 'not in order of frame' "for i in 1 2 3; do xpcs-map --part \$i/3 $file || exit; done | xpcs-sort | xpcs-corr"
	done
	map_fails 'run.h5: frame 7: .*bitshuffle data are damaged' run.h5
}

@test "a q-map, a mask or a further file of the wrong shape" {
	py <<-'END'
		files.write_strips("turned.h5", 31, 31)
		with h5py.File("turned.h5", "a") as file:
		    for name in "mask", "dynamic_roi_map", "static_roi_map":
		        file["qmap"][name] = file["qmap"].pop(name)[:, :24]
		files.write_imm("turned.imm", files.speckle(3, 31, 24))
	END
	map_fails 'turned.h5: .*31 x 24.*24 x 31' '--qmap turned.h5 run.imm'
	map_fails 'turned.h5: .*31 x 24.*24 x 31' '--mask turned.h5 run.imm'
	map_fails 'turned.imm: .*31 x 24.*24 x 31' '--dark turned.imm run.imm'
	map_fails 'turned.imm: .*31 x 24.*24 x 31' 'run.imm turned.imm'
	refuses 1 'turned.h5: .*31 x 24.*24 x 31' bash -c 'xpcs-map run.imm | xpcs-sort | xpcs-corr | qnorm --qmap turned.h5'
}

@test "a dangling link, and a virtual data set with a missing source" {
	for number in 3 2; do
		rm eiger_data_00000$number.h5
		map_fails "eiger_master.h5: .*eiger_data_00000$number.h5, which is missing" '--qmap q.h5 eiger_master.h5'
		map_fails "virtual.h5: .*eiger_data_00000$number.h5: No such file" '--qmap q.h5 virtual.h5'
	done
}

@test "a virtual data set that takes more frames than a source has" {
	py <<<'files.write_stack("eiger_data_000003.h5", files.speckle(19))'
	map_fails 'holds fewer frames' '--qmap q.h5 virtual.h5'
}

@test "files in the wrong order or named twice, and a 3M that lacks a module" {
	map_fails 'name the files in order' '--qmap q.h5 eiger_data_000002.h5 eiger_data_000001.h5'
	map_fails 'same frames' '--qmap q.h5 run.imm run.imm'
	map_fails 'same frames' '--qmap q.h5 eiger_data_000001.h5 eiger_master.h5'
	split -b 80000 run.bin piece
	map_fails 'pieceab: starts with frame .* join the two with cat' 'pieceaa pieceab'
	for number in 0 1 2 4 5; do
		cp run.bin six.bin.00$number
	done
	map_fails 'six.bin.003: No such file' six.bin.000
}

@test "unsorted input" {
	xpcs-sim --uniform 0.5 --shape 256x256 --frames 200 --qmap big-q.h5 -o big.imm
	fails 'xpcs-sort' 'xpcs-map --qmap big-q.h5 big.imm | xpcs-corr'
	fails 'xpcs-sort' 'xpcs-map --text --qmap big-q.h5 big.imm | xpcs-corr'
	fails 'sort all the parts' 'for i in 1 2; do xpcs-map --qmap q.h5 --part $i/2 run.imm | xpcs-sort; done | xpcs-corr'
}

@test "a step left out" {
	fails 'xpcs-corr' 'xpcs-map --qmap q.h5 run.imm | xpcs-sort'
	fails 'not a Sluice stream' 'xpcs-sort run.imm | xpcs-corr'
	refuses 2 'qmap' bash -c 'xpcs-map run.imm | xpcs-sort | xpcs-corr | qnorm'
}

map_parts() {
	for part in 1 2 3; do
		xpcs-map --qmap q.h5 --part $part/3 -o part$part run.imm
	done
}

@test "a missing or doubled part" {
	map_parts
	fails 'part 2/3.* is missing' 'xpcs-sort part1 part3 | xpcs-corr'
	fails 'part 2/3.* is counted twice' 'xpcs-sort part1 part2 part2 part3 | xpcs-corr'
	fails 'counted twice' 'cat part? part? | xpcs-sort | xpcs-corr'
}

@test "a missing or doubled shard" {
	xpcs-map --qmap q.h5 run.imm | kv-split -n 3 -o shard
	for shard in 1 2 3; do
		xpcs-sort shard$shard | xpcs-corr >sums$shard
	done
	fails 'shard 2/3.* is missing' 'cat sums1 sums3'
	fails 'shard 3/3.* is counted twice' 'cat sums? sums3'
	xpcs-sort shard2 | xpcs-corr --dpl 8 >sums2
	fails 'dpl' 'cat sums?'
}

@test "parts of different runs, options or data sets" {
	map_parts
	for change in 'other.imm' '--bad-frames 30 run.imm' '--threshold 1 run.imm' '--period 1 run.imm'; do
		# shellcheck disable=SC2086 # several words
		xpcs-map --qmap q.h5 --part 2/3 -o part2 $change
		fails 'different runs|differ|conflict' 'xpcs-sort part? | xpcs-corr'
	done
	py <<-'END'
		frames = files.speckle(40).reshape(20, 2, 24, 31)
		h5py.File("two.h5", "w").update({files.STACK: frames, "a": frames[:, 0], "b": frames[:, 1]})
	END
	for pair in '--channel 1,--channel 2' '--dataset /a,--dataset /b'; do
		fails 'different runs' "{ xpcs-map --qmap q.h5 --part 1/2 ${pair%,*} two.h5
			xpcs-map --qmap q.h5 --part 2/2 ${pair#*,} two.h5; } | xpcs-sort | xpcs-corr"
	done
}

@test "parts that were correlated before the shuffle" {
	map_parts
	fails 'sort all the parts together' 'for i in 1 2 3; do xpcs-sort part$i | xpcs-corr || exit; done'
	refuses 1 'reduced apart' bash -c \
		'for i in 1 2 3; do xpcs-sort part$i | xpcs-corr --incomplete; done | qnorm -o g2.tsv'
	refuses 1 'cannot be added' bash -c \
		'for i in 1 3; do xpcs-sort part$i | xpcs-corr --incomplete; done | qnorm --incomplete -o g2.tsv'
	[ ! -e g2.tsv ]
}

@test "a producer that is killed, in either form" {
	xpcs-sim --uniform 0.5 --shape 256x256 --frames 100 --qmap big-q.h5 -o big.imm
	mkfifo stream
	for form in '' --text; do
		# shellcheck disable=SC2086 # it may be empty
		xpcs-map $form --qmap big-q.h5 big.imm >stream &
		{ head -c 100000; kill -KILL $!; cat; } <stream >killed
		wait $! || true
		fails 'may have failed' 'xpcs-sort killed | xpcs-corr'
	done
	fails 'may have failed' 'sort -n killed | xpcs-corr'
	fails 'may have failed|is empty' 'true | xpcs-sort | xpcs-corr'
}

@test "a stream that is cut or damaged after any step" {
	xpcs-map --qmap q.h5 run.imm | xpcs-sort | tee sorted | xpcs-corr >sums
	fails 'may have failed' 'head -c -1 sorted | xpcs-corr'
	fails 'may have failed' 'head -c -40 sums'
	flip_bit sorted 20000
	fails 'damaged' 'xpcs-corr sorted'
}

@test "a full disk" {
	refuses 1 'No space left' xpcs-map --qmap q.h5 -o /dev/full run.imm
	refuses 1 'No space left' bash -c 'xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr | qnorm >/dev/full'
	xpcs-sim --uniform 0.5 --shape 256x256 --frames 100 --qmap big-q.h5 -o big.imm
	# A limit on the size of files stands in for a disk that fills up while the sort spills.
	fails 'too large' "trap '' XFSZ; ulimit -f 100; xpcs-map --qmap big-q.h5 big.imm | xpcs-sort -S 1M | xpcs-corr"
	refuses 1 'too large' bash -c "trap '' XFSZ; ulimit -f 100; xpcs-map big.imm -o events"
	refuses 1 'too large' bash -c "trap '' XFSZ; ulimit -f 100
		xpcs-map --qmap big-q.h5 big.imm | xpcs-sort | xpcs-corr | qnorm --qmap big-q.h5 -o run_results.hdf"
	[ ! -e events ]
	[ ! -e run_results.hdf ]
}

@test "absurd sizes in a file are refused quickly, in little memory" {
	need_plain_build
	py <<-'END'
		import struct
		header = bytearray(open("run.imm", "rb").read(1024))
		struct.pack_into("<I", header, 152, 2**27)
		open("events.imm", "wb").write(header)
		h5py.File("wide.h5", "w").create_dataset(files.STACK, (2, 10**6, 10**6), "u2", chunks=(1, 9, 9))
		h5py.File("long.h5", "w").create_dataset(files.STACK, (10**12, 9, 9), "u2", chunks=(1, 9, 9))
	END
	for file in events.imm '<events.imm' wide.h5 long.h5; do
		refuses 1 'cut short|over [0-9]+ pixels' bash -c "ulimit -v 600000; timeout 20 xpcs-map -j 1 $file"
	done
}
