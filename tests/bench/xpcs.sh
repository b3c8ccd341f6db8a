#!/usr/bin/env bash
# The XPCS pipeline against the yardstick Y, the time that workload A takes through two pipes.
# BENCH_XPCS chooses among "pipeline two-time live long"; the last needs 14 GB of disk.
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

simulate() {
	local file=$1
	shift
	[ -e "$file" ] || xpcs-sim --quiet "$@" -o "$file"
	sync
}
like_a=(--uniform 0.2 --shape 1024x1024)
like_b=(--uniform 0.001 --period 20us)

# pipeline QMAP FILE [XPCS-CORR OPTIONS] [QNORM OPTIONS]
pipeline() { echo "xpcs-map --qmap $1 $2 | xpcs-sort | xpcs-corr ${3-} | qnorm ${4-}"; }

# in_y LABEL SECONDS
in_y() { figure "$1" "$(calc "$2" %.3f)" "s = $(ratio "$2" "$y") Y"; }

# The sum of the peaks of a pipeline's processes, which is no less than the peak of their sum.
all_megabytes() {
	rm -f .peaks
	bash -o pipefail -c "$(sed -E 's/(^|\| )/\1command time -a -o .peaks -f %M /g' <<<"$1")" >/dev/null
	awk '{ sum += $1 } END { printf "%.0f\n", sum / 1024 }' .peaks
}

bench_pipeline() {
	simulate A.h5 "${like_a[@]}" --frames 500 --format eiger
	simulate B10.bin "${like_b[@]}" --frames 100000
	local a b time
	a=$(seconds "$(pipeline qA.h5 A.imm)")
	b=$(seconds "$(pipeline qB.h5 B.bin)")
	in_y "A: IMM, 1024 x 1024, 20%, 500 frames" "$a"
	in_y "B: Rigaku, 512 x 1024, 0.1%, 10,000 frames" "$b"
	time=$(seconds "$(pipeline qA.h5 A.h5)")
	figure "A as Eiger bitshuffle-LZ4" "$(calc "$time" %.3f)" "s = $(ratio "$time" "$a") A"
	time=$(seconds "$(pipeline qB.h5 B10.bin)")
	figure "B with 100,000 frames" "$(calc "$time" %.3f)" "s = $(ratio "$time" "$b") B"
	time=$(seconds "$(pipeline qA.h5 A.imm '--segments 0')")
	figure "A without time segments" "$(calc "$time" %.3f)" "s = $(ratio "$time" "$a") A"
	time=$(seconds "$(pipeline qB.h5 B.bin '--segments 0')")
	figure "B without time segments" "$(calc "$time" %.3f)" "s = $(ratio "$time" "$b") B"
	in_y "A with three bad frames" "$(seconds "$(pipeline qA.h5 '--bad-frames 7,200-201 A.imm')")"
	in_y "B with three bad frames" "$(seconds "$(pipeline qB.h5 '--bad-frames 7,200-201 B.bin')")"
	in_y "A with AVX2" "$(SLUICE_CPU=avx2 seconds "$(pipeline qA.h5 A.imm)")"
	in_y "A in plain C" "$(SLUICE_CPU=plain seconds "$(pipeline qA.h5 A.imm)")"
}

bench_two_time() {
	local widest pixels one_bin
	read -r widest pixels < <(bash -c "$(pipeline qB.h5 B.bin '' '--table contrast')" |
		awk 'NR > 1 && $4 > most { most = $4; bin = $1 } END { print bin, most }')
	one_bin=$(pipeline qB.h5 B.bin "--two-time --bins $widest")
	in_y "two-time, A, all 18 bins" "$(seconds "$(pipeline qA.h5 A.imm --two-time)")"
	in_y "two-time, B, one bin of $pixels pixels" "$(seconds "$one_bin")"
	figure "  memory, all processes" "$(all_megabytes "$one_bin")" MB
	in_y "  into a result file" "$(seconds "$one_bin --qmap qB.h5 --period 2e-5 -o results.hdf")"
	rm results.hdf
}

bench_live() {
	simulate B10.bin "${like_b[@]}" --frames 100000
	local live='xpcs-live --wait 0 --qmap'
	figure "xpcs-live, B, a table every 1,000 frames" "$(calc "1e4 / $(seconds "$live qB.h5 B.bin")" %.0f)" frames/s
	figure "xpcs-live, B, every 5,000" "$(calc "1e4 / $(seconds "$live qB.h5 --every 5000 B.bin")" %.0f)" frames/s
	figure "xpcs-live, 100,000 frames of B, every 1,000" "$(calc "1e5 / $(seconds "$live qB.h5 B10.bin" 1)" %.0f)" frames/s
	figure "xpcs-live, 100,000 frames of B, every 10,000" "$(calc "1e5 / $(seconds "$live qB.h5 --every 10000 B10.bin" 1)" %.0f)" frames/s
	figure "xpcs-live, A, every 100" "$(calc "500 / $(seconds "$live qA.h5 --every 100 A.imm" 1)" %.0f)" frames/s
}

bench_long() {
	simulate A16.imm "${like_a[@]}" --frames 8000
	local long tenth whole
	long=$(pipeline qA.h5 A16.imm '--dpl 8')
	figure "A with 8,000 frames, dpl 8: memory, all processes" "$(all_megabytes "$long")" MB
	whole=$(seconds "$long")
	in_y "  time" "$whole"
	tenth=$(seconds "$(pipeline qA.h5 '--end 800 A16.imm' '--dpl 8')")
	figure "  over that of the first 800 frames" "$(ratio "$whole" "$tenth")"
	rm A16.imm
}

heading XPCS
simulate A.imm "${like_a[@]}" --frames 500 --qmap qA.h5
simulate B.bin "${like_b[@]}" --frames 10000 --qmap qB.h5
y=$(seconds 'cat A.imm | cat | cat' 5)
figure "Y: cat A.imm | cat | cat" "$(calc "$y" %.3f)" s
for part in ${BENCH_XPCS:-pipeline two-time live long}; do
	"bench_${part/-/_}"
done
