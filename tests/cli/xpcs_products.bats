#!/usr/bin/env bats
# Two-time correlations, the side products, xpcs-mean and xpcs-live.

load common
load manual
load xpcs_tools

# make_run FRAMES PHOTONS
make_run() {
	py "$@" <<-'END'
		frames = files.speckle(int(sys.argv[1]), photons=float(sys.argv[2]))
		np.save("frames.npy", frames)
		files.write_imm("run.imm", frames)
		files.write_strips("q.h5")
	END
}

# tables SUMS NAME...
tables() {
	local name
	for name in "${@:2}"; do
		qnorm --qmap q.h5 --table "$name" -o "$name.tsv" "$1"
	done
}

products() {
	OPENBLAS_NUM_THREADS=1 "$PYTHON" -W ignore "$ROOT/tests/cli/xpcs_products.py" "$@"
}

# same_g2 A B: the tables agree to 2e-5 in their first seven columns.
same_g2() {
	paste <(cut -f 1-7 "$1") <(cut -f 1-7 "$2") | awk -F '\t' '
		function far(a, b) { return a "" != b "" && (a b ~ /nan/ || (a - b) ^ 2 > 4e-10) }
		NF != 14 || $1 != $8 || $4 != $11 || far($6, $13) || far($7, $14) { print; bad = 1 }
		END { exit bad || NR < 2 }'
}

@test "side products equal numpy's, for dense and sparse frames and with bad ones" {
	local names=(iq iq-segments intensity mean contrast g2-segments)
	for photons in 1.5 0.03; do
		make_run 192 "$photons"
		xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr --segments 3 >sums.kv
		tables sums.kv "${names[@]}"
		products side
		xpcs-map --qmap q.h5 --bad-frames 5,70-71 run.imm | xpcs-sort | xpcs-corr --segments 3 >sums.kv
		tables sums.kv "${names[@]}"
		products side 5 70 71
	done
	# The same from sums per pixel, which have no segments.
	xpcs-map --bad-frames 5,70-71 run.imm | xpcs-sort | xpcs-corr >pixels.kv
	tables pixels.kv iq mean contrast
	products side 5 70 71
	refuses 2 'needs xpcs-map --qmap' qnorm --qmap q.h5 --table iq-segments pixels.kv
}

@test "two-time products equal numpy's in each normalisation, added up over shards" {
	make_run 53 1.5
	xpcs-map --qmap q.h5 --bad-frames 20 run.imm | kv-split -n 2 -o shard
	for norm in dyn static time; do
		for shard in shard2 shard1; do
			xpcs-sort "$shard" | xpcs-corr --two-time --bins 1,3 --norm "$norm"
		done | qnorm --partial >sums.kv
		tables sums.kv two-time two-time-g2 aged-g2 four-time
		products "$norm" 20
	done
	qnorm -S 64K sums.kv | cmp - two-time-g2.tsv
}

@test "two-time of sparse frames, in one pass with multi-tau" {
	make_run 101 0.02
	xpcs-map --qmap q.h5 run.imm | xpcs-sort >sorted.kv
	xpcs-corr -j 3 --multi-tau --two-time --bins 1,3 --norm time sorted.kv >sums.kv
	xpcs-corr -j 1 --multi-tau --two-time --bins 1,3 --norm time sorted.kv | cmp - sums.kv
	tables sums.kv two-time two-time-g2 aged-g2 four-time
	products time
	xpcs-corr sorted.kv | qnorm | cmp - <(qnorm sums.kv)
}

@test "two-time equals the reference matrices and their diagonal means" {
	need_data xpcs/reference
	local at=$DATA/xpcs/reference
	for run in sim:sim.imm colloid100:../colloid100.h5; do
		for norm in dyn static; do
			xpcs-map --qmap "$at/${run%:*}_qmap.h5" --end 100 "$at/${run#*:}" | xpcs-sort |
				xpcs-corr --two-time --norm "$norm" | qnorm --table two-time >c2.tsv
			xpcs-map --qmap "$at/${run%:*}_qmap.h5" "$at/${run#*:}" | xpcs-sort |
				xpcs-corr --two-time --norm "$norm" | qnorm >g2.tsv
			py "$at/${run%:*}" "$norm" <<-'END'
				name, norm = sys.argv[1:]
				wanted = h5py.File(name + "_twotime.h5")[norm][()][(slice(None), *np.triu_indices(100))]
				np.testing.assert_allclose(files.read_table("c2.tsv")["c2"], wanted.ravel(), 0, 5e-5)
				wanted = files.read_table(name + "_g2_from_twotime.tsv")["diag_" + norm]
				np.testing.assert_allclose(files.read_table("g2.tsv")["g2"], wanted, 0, 5e-5)
			END
		done
	done
}

@test "a matrix beyond -S is made on disk with the same values, or refused" {
	for photons in 0.03 1.5; do
		make_run 192 "$photons"
		xpcs-map --qmap q.h5 run.imm | xpcs-sort >sorted.kv
		xpcs-corr --two-time sorted.kv | qnorm --table two-time >wanted
		xpcs-corr --two-time -S 64K sorted.kv 2>said | qnorm -S 64K --table two-time | cmp - wanted
		grep -q 'goes to disk' said
	done
	(
		ulimit -f 100
		refuses 1 'cannot hold a two-time matrix' xpcs-corr --two-time -S 1M -o sums.kv sorted.kv
	)
	[ ! -e sums.kv ]
	average=$(grep -o 'average [0-9]*$' "$BATS_TEST_TMPDIR/stderr")
	xpcs-map --qmap q.h5 --average "${average#* }" run.imm | xpcs-sort | xpcs-corr --two-time -S 1M 2>said >sums.kv
	[ ! -s said ]
	refuses 2 'bins are 1 to 3' xpcs-corr --two-time --bins 4 sorted.kv
	xpcs-map run.imm | xpcs-sort >pixels.kv
	refuses 2 'give xpcs-map --qmap' xpcs-corr --two-time pixels.kv
}

@test "under --incomplete a missing part is a gap, not dark frames" {
	make_run 90 1.5
	for part in 1 3; do xpcs-map --qmap q.h5 --part "$part/3" run.imm; done >parts.kv
	xpcs-sort parts.kv | xpcs-corr --incomplete | qnorm --incomplete >quick.tsv
	g2 --qmap q.h5 --bad-frames 30-59 run.imm | cmp - quick.tsv
	xpcs-mean --incomplete --qmap q.h5 parts.kv >mean.tsv
	xpcs-map --qmap q.h5 --bad-frames 30-59 run.imm | xpcs-mean --qmap q.h5 | cmp - mean.tsv
}

@test "under --incomplete a missing shard is masked pixels, not dark ones" {
	make_run 40 1.5
	py <<-'END'
		strips = np.tile(np.arange(31) // 5 % 2 == 0, (24, 1))
		blocks = np.arange(24 * 31).reshape(24, 31) // 256 % 2 == 0
		for name, mask in ("strips", strips), ("blocks", blocks):
		    h5py.File(name + ".h5", "w")["mask"] = mask.astype("u1")
	END
	xpcs-map --qmap q.h5 run.imm | kv-split -n 2 -o strips
	xpcs-map run.imm | kv-split -n 2 -o blocks
	for mask in strips blocks; do
		local qmap=() corr=() names=(g2 iq intensity contrast mean)
		if [ $mask = strips ]; then
			qmap=(--qmap q.h5) corr=(--multi-tau --two-time) names+=(two-time iq-segments)
		fi
		xpcs-map "${qmap[@]}" --mask $mask.h5 run.imm >masked.kv
		xpcs-mean "${qmap[@]}" --incomplete ${mask}1 | cmp - <(xpcs-mean "${qmap[@]}" masked.kv)
		xpcs-sort masked.kv | xpcs-corr "${corr[@]}" >wanted.kv
		xpcs-sort ${mask}1 | xpcs-corr "${corr[@]}" >found.kv
		tables wanted.kv "${names[@]}"
		for name in "${names[@]}"; do
			qnorm --incomplete --qmap q.h5 --table "$name" found.kv | cmp - "$name.tsv"
		done
	done
}

@test "under --incomplete, shards that lack different parts give g2 but no intensities" {
	make_run 40 1.5
	for part in 1 2; do xpcs-map --qmap q.h5 --part $part/2 run.imm | kv-split -n 2 -o $part.; done
	{ xpcs-sort 1.1 2.1 | xpcs-corr; xpcs-sort 1.2 | xpcs-corr --incomplete; } >sums.kv
	qnorm --incomplete --table iq sums.kv >iq.tsv 2>said
	grep -q 'lack different parts' said
	[ "$(cut -f 5 iq.tsv | uniq | xargs)" = 'intensity nan' ]
	[ "$(qnorm --incomplete sums.kv | awk 'NR == 2 { print int($6) }')" = 2 ]
	refuses 1 'lack different parts' xpcs-mean --incomplete --qmap q.h5 1.1 2.1 1.2
}

@test "xpcs-mean is in counts per detector frame, whatever was done to the frames" {
	make_run 60 1.5
	xpcs-map --average 3 --bad-frames 4 run.imm | xpcs-mean -o averaged.tsv
	xpcs-map --normalize run.imm | xpcs-mean -o normalised.tsv
	py <<-'END'
		frames = np.load("frames.npy").reshape(60, -1)
		totals = frames.sum(1, keepdims=True)
		for name, wanted in (("averaged", np.r_[frames[:4], [frames[[3, 5]].mean(0)], frames[5:]]),
		                     ("normalised", frames / totals * totals.mean())):
		    np.testing.assert_allclose(files.read_table(name + ".tsv")["mean"], wanted.mean(0), 1e-6)
	END
}

@test "each table of xpcs-live is that of the pipeline on the frames so far" {
	for photons in 1.5 0.03; do
		make_run 333 "$photons"
		for options in '--dpl 4' '--dpl 3 --bad-frames 150'; do
			# shellcheck disable=SC2086 # several words
			xpcs-live --qmap q.h5 --every 111 --wait 0 $options <run.imm >live.tsv
			[ "$(cut -f 8 live.tsv | uniq | xargs)" = 'frames 111 222 333' ]
			for end in 222 333; do
				# shellcheck disable=SC2086
				xpcs-map --qmap q.h5 --end "$end" ${options#--dpl ?} run.imm | xpcs-sort |
					xpcs-corr ${options:0:7} | qnorm >batch.tsv
				same_g2 batch.tsv <(awk -v end="$end" 'NR == 1 || $8 == end' live.tsv)
			done
		done
	done
}

@test "xpcs-live loses no small products beside a large sum" {
	py <<-'END'
		frames = np.full((3000, 2, 2), 2, "u2")
		frames[:2] = 8192
		files.write_imm("run.imm", frames)
		files.write_qmap("q.h5", np.ones((2, 2), "u2"), np.ones((2, 2), "u2"))
		np.save("frames.npy", frames)
	END
	xpcs-live --qmap q.h5 --every 1 --wait 0 run.imm | awk 'NR == 1 || $8 == 3000' >live.tsv
	py <<-'END'
		wanted = oracle.multi_tau(np.load("frames.npy"), "q.h5")
		np.testing.assert_allclose(files.read_table("live.tsv")["g2"], wanted[:, 2], 2e-5)
	END
}

@test "xpcs-live follows a growing file, and answers before it ends" {
	for run in run.imm:64x64 run.bin:512x1024; do
		xpcs-sim --quiet --uniform 0.002 --shape "${run#*:}" --frames 400 --bins 2 --qmap q.h5 -o "${run%:*}"
		head -c 300003 "${run%:*}" >growing
		rm -f latest.tsv
		xpcs-live --qmap q.h5 --every 20 --end 399 --wait 120 -o latest.tsv growing 3>&- &
		until [ -e latest.tsv ]; do
			kill -0 $!
			sleep 0.05
		done
		tail -c +300004 "${run%:*}" >>growing
		wait $!
		same_g2 latest.tsv <(g2 --qmap q.h5 --end 399 "${run%:*}")
	done
	truncate -s -3 growing
	refuses 1 'cut short' xpcs-live --qmap q.h5 --wait 0 growing
}

@test "the last table of xpcs-live equals the reference" {
	need_data xpcs/reference
	local at=$DATA/xpcs/reference
	for run in sim.imm sparse.bin; do
		xpcs-live --qmap "$at/${run%.*}_qmap.h5" --every 77 --wait 0 -o live.tsv "$at/$run"
		py "$at/${run%.*}_g2.tsv" <<<'oracle.assert_reference("live.tsv", sys.argv[1], errors=False)'
	done
}

@test "the manual's examples run" {
	for page in xpcs-{map,sort,corr,mean,live}.1 qnorm.1 kv-plot.1 xpcs.5; do
		run_examples "$page" >/dev/null
	done
}

@test "the README's pipeline runs" {
	grep '^    xpcs-' "$ROOT/README.md" | bash -e -o pipefail >diffusion.tsv
	[ "$(wc -l <diffusion.tsv)" -ge 2 ]
}

@test "streams of version 1 open" {
	local stored=$ROOT/tests/fixtures/v1
	py <<-'END'
		static = np.tile(np.arange(1, 5, dtype="u2"), (3, 1))
		files.write_qmap("q.h5", (static + 1) // 2, static)
	END
	xpcs-sort "$stored/xpcs_events.kv" | xpcs-corr | qnorm >events.tsv
	qnorm "$stored/xpcs_sums.kv" >sums.tsv 2>said
	grep -q 'version 1, so g2_err is that of --errors pixel' said
	qnorm --qmap q.h5 "$stored/xpcs_pixels.kv" >pixels.tsv
	tables "$stored/xpcs_sums.kv" two-time
	py <<-'END'
		t, p = np.ogrid[:24, :12]
		frames = (t * p + t // 3 + p) % 5
		wanted = oracle.multi_tau(frames.reshape(24, 3, 4), "q.h5", bad=[7])
		oracle.assert_g2("events.tsv", wanted)
		for name in "sums", "pixels":  # above level 0, version 1 left out points with a bad frame
		    table, kept = files.read_table(name + ".tsv"), wanted[:, 1] <= 8
		    np.testing.assert_allclose(table["g2"][kept], wanted[kept, 2], 1e-6)
		    np.testing.assert_allclose(table["g2_err"][kept], wanted[kept, 4 if name == "sums" else 3], 1e-5)
		first = frames[:, np.arange(12) % 4 < 2]
		wanted = np.mean(first[0] * first[1]) / (first[0].mean() * first[1].mean())
		np.testing.assert_allclose(files.read_table("two-time.tsv")["c2"][1], wanted, 1e-6)
	END
}
