#!/usr/bin/env bash
# The XPCS pipeline against the yardstick Y, the time that workload A takes through two pipes.
# BENCH_XPCS chooses among "pipeline two-time live cores others long"; the last needs 14 GB of disk.
# BENCH_XPCS_DIVISOR divides the numbers of frames, to try this script quickly.
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

export SLUICE_CPU=avx2
divisor=${BENCH_XPCS_DIVISOR:-1}
live='xpcs-live --wait 0 --qmap'

# simulate FILE FRAMES OPTION...
simulate() {
	[ -e "$1" ] || xpcs-sim --quiet --frames $(($2 / divisor)) "${@:3}" -o "$1"
	sync
}
like_a=(--uniform 0.2 --shape 1024x1024)
like_b=(--uniform 0.001 --period 20us)

# pipeline QMAP FILE [XPCS-CORR OPTIONS] [QNORM OPTIONS]
pipeline() { echo "xpcs-map --qmap $1 $2 | xpcs-sort | xpcs-corr ${3-} | qnorm ${4-}"; }

# in_y LABEL SECONDS [REQUIRED]
in_y() { figure "$1" "$(calc "$2" %.3f)" "s = $(ratio "$2" "$y") Y${3:+ (required: $3)}"; }

# over_a LABEL SECONDS [REQUIRED]
over_a() { figure "$1" "$(calc "$2" %.3f)" "s = $(ratio "$2" "$a") A${3:+ (required: $3)}"; }

# The sum of the peaks of a pipeline's processes, which is no less than the peak of their sum.
all_megabytes() {
	rm -f .peaks
	bash -o pipefail -c "$(sed -E 's/(^|\| )/\1command time -a -o .peaks -f %M /g' <<<"$1")" >/dev/null
	awk '{ sum += $1 } END { printf "%.0f\n", sum / 1024 }' .peaks
}

bad_frames=7,$((200 / divisor))-$((200 / divisor + 1))

bench_pipeline() {
	simulate A.h5 500 "${like_a[@]}" --format eiger
	in_y "A: IMM, 1024 x 1024, 20%, 500 frames" "$a" 2.0
	over_a "A with three bad frames" "$(seconds "$(pipeline qA.h5 "--bad-frames $bad_frames A.imm")")" 1.2
	over_a "A as Eiger bitshuffle-LZ4" "$(seconds "$(pipeline qA.h5 A.h5)")" 1.1
	if grep -qs avx512 /proc/cpuinfo; then
		in_y "A with AVX-512" "$(SLUICE_CPU=avx512 seconds "$(pipeline qA.h5 A.imm)")"
	fi
	in_y "B: Rigaku, 512 x 1024, 0.1%, 10,000 frames" "$(seconds "$(pipeline qB.h5 B.bin)")"
}

bench_two_time() {
	local widest pixels one_bin
	read -r widest pixels < <(bash -c "$(pipeline qB.h5 B.bin '' '--table contrast')" |
		awk 'NR > 1 && $4 > most { most = $4; bin = $1 } END { print bin, most }')
	one_bin=$(pipeline qB.h5 B.bin "--two-time --bins $widest")
	in_y "two-time, A, all 18 bins" "$(seconds "$(pipeline qA.h5 A.imm --two-time)")" 5
	in_y "two-time, B, one bin of $pixels pixels" "$(seconds "$one_bin")"
	figure "  memory, all processes" "$(all_megabytes "$one_bin")" MB
}

bench_live() {
	local time
	simulate B10.bin 100000 "${like_b[@]}"
	in_y "A, xpcs-live --every 500" "$(seconds "$live qA.h5 --every 500 A.imm")" 2.0
	for every in 1000 10000; do
		time=$(seconds "$live qB.h5 --every $every B10.bin" 2)
		in_y "B, 100,000 frames, xpcs-live --every $every" "$time" "$([ $every != 1000 ] || echo 5)"
		figure "  rate" "$(calc "1e5 / $divisor / $time" %.0f)" frames/s
	done
}

# cores LABEL SIZE FRAMES RATE_HZ COMMAND: the CPU time for so many frames, and the cores that
# would keep up with a detector of SIZE times their pixels.
cores() {
	local cpu
	cpu=$(measure "$5" | cut -d ' ' -f 2)
	figure "$1" "$cpu" "CPU s = $(calc "$cpu * $2 * $4 * $divisor / $3" %.0f) cores"
}

bench_cores() {
	simulate A.h5 500 "${like_a[@]}" --format eiger
	simulate faint.h5 2000 --uniform 0.01 --shape 1024x1024 --format eiger
	simulate B10.bin 100000 "${like_b[@]}"
	cores "Eiger 4M at 4 kHz, from A" 4.26 500 4000 "$live qA.h5 A.h5"
	cores "  from 2,000 frames with 1% lit" 4.26 2000 4000 "$live qA.h5 faint.h5"
	cores "Rigaku 3M at 50 kHz, from B, every 10,000" 6 100000 50000 "$live qB.h5 --every 10000 B10.bin"
}

bench_others() {
	simulate B10.bin 100000 "${like_b[@]}"
	over_a "A at 20 ages" "$(seconds "$(pipeline qA.h5 A.imm '--ages 20' '--table aged-g2')")"
	over_a "A without time segments" "$(seconds "$(pipeline qA.h5 A.imm '--segments 0')")"
	in_y "A in plain C" "$(SLUICE_CPU=plain seconds "$(pipeline qA.h5 A.imm)" 1)"
	in_y "B with three bad frames" "$(seconds "$(pipeline qB.h5 "--bad-frames $bad_frames B.bin")")"
	in_y "B with 100,000 frames" "$(seconds "$(pipeline qB.h5 B10.bin)")"
}

bench_long() {
	local time megabytes
	simulate A16.imm 8000 "${like_a[@]}"
	read -r time _ megabytes < <(measure "$live qA.h5 --dpl 8 --every 8000 A16.imm" 3)
	in_y "A, 8,000 frames, dpl 8, xpcs-live" "$time" 32
	figure "  memory" "$megabytes" MB
	in_y "  the pipeline" "$(seconds "$(pipeline qA.h5 A16.imm '--dpl 8')" 1)"
	rm A16.imm
}

heading "XPCS, held to AVX2"
simulate A.imm 500 "${like_a[@]}" --qmap qA.h5
simulate B.bin 10000 "${like_b[@]}" --qmap qB.h5
y=$(seconds 'cat A.imm | cat | cat' 5)
a=$(seconds "$(pipeline qA.h5 A.imm)")
figure "Y: cat A.imm | cat | cat" "$(calc "$y" %.3f)" s
for part in ${BENCH_XPCS:-pipeline two-time live cores others long}; do
	"bench_${part/-/_}"
done
