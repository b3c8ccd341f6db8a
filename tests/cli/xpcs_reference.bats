#!/usr/bin/env bats
# The pipeline against outside reference values, which the peers agree with, and real files.

load common
load xpcs_tools

setup() {
	need_data xpcs/reference
	enter_sandbox
	REFERENCE=$DATA/xpcs/reference
}

# The reference tables have the errors of APS files.
qnorm() {
	command qnorm --errors pixel "$@"
}

# all_match REFERENCE_TABLE: every table in this folder is within 2e-5 of it.
all_match() {
	py "$REFERENCE/$1" ./*.tsv <<-'END'
		for path in sys.argv[2:]:
		    oracle.assert_reference(path, sys.argv[1])
	END
}

# three_ways NAME QMAP DPL ARGUMENT...: the three command lines of the manual.
three_ways() {
	local name=$1 qmap=$2 dpl=$3
	shift 3
	xpcs-map --qmap "$qmap" "$@" | xpcs-sort | xpcs-corr --dpl "$dpl" | qnorm >"$name.first.tsv"
	xpcs-map "$@" | xpcs-sort | xpcs-corr --dpl "$dpl" | qnorm --qmap "$qmap" >"$name.last.tsv"
	xpcs-map --text --qmap "$qmap" "$@" | sort -n | xpcs-corr --dpl "$dpl" | qnorm >"$name.text.tsv"
}

# in_pieces NAME QMAP DPL ARGUMENT...: in little memory, and as 3 parts by 4 shards.
in_pieces() {
	local name=$1 qmap=$2 dpl=$3
	shift 3
	for memory in 16M 256K; do
		xpcs-map --qmap "$qmap" "$@" | xpcs-sort -S $memory | xpcs-corr --dpl "$dpl" |
			qnorm >"$name.$memory.tsv"
	done
	for part in 1 2 3; do
		xpcs-map --qmap "$qmap" --part $part/3 "$@" | kv-split -n 4 -o "binned$part."
		xpcs-map --part $part/3 "$@" | kv-split -n 4 -o "plain$part."
	done
	for shard in 3 1 4 2; do
		xpcs-sort binned{2,3,1}.$shard | xpcs-corr --dpl "$dpl"
	done | qnorm >"$name.shards.tsv"
	for shard in 3 1 4 2; do
		xpcs-sort plain{2,3,1}.$shard | xpcs-corr --dpl "$dpl"
	done | qnorm --qmap "$qmap" >"$name.plain-shards.tsv"
}

every_way() {
	three_ways "$@"
	in_pieces "$@"
}

@test "sim: four containers and both q-maps" {
	for frames in sim.imm sim.h5 sim_eiger_master.h5 sim_vds.h5; do
		every_way $frames "$REFERENCE/sim_qmap.h5" 4 "$REFERENCE/$frames"
		three_ways $frames.old "$REFERENCE/sim_qmap_old.h5" 4 "$REFERENCE/$frames"
	done
	all_match sim_g2.tsv
}

@test "sim: from a pipe, from the two data files, and with the maps inside result files" {
	g2 --qmap "$REFERENCE/sim_qmap.h5" < <(cat "$REFERENCE/sim.imm") >pipe.tsv
	g2 --qmap "$REFERENCE/sim_qmap.h5" "$REFERENCE"/sim_eiger_data_00000[12].h5 >series.tsv
	g2 --qmap "$REFERENCE/sim_boost_results.hdf" "$REFERENCE/sim.imm" >boost.tsv
	g2 --qmap "$REFERENCE/sim_eigen_results.hdf" "$REFERENCE/sim.imm" >eigen.tsv
	all_match sim_g2.tsv
}

@test "sim: at every vector level" {
	for level in plain avx2; do
		SLUICE_CPU=$level three_ways $level "$REFERENCE/sim_qmap.h5" 4 "$REFERENCE/sim_eiger_master.h5"
	done
	all_match sim_g2.tsv
}

@test "sim: 8 delays per level" {
	every_way sim "$REFERENCE/sim_qmap.h5" 8 "$REFERENCE/sim.imm"
	all_match sim_g2_dpl8.tsv
}

@test "sim: a stride of 2 and an average of 3" {
	every_way sim "$REFERENCE/sim_qmap.h5" 4 --stride 2 --average 3 "$REFERENCE/sim.imm"
	all_match sim_g2_stride2_avg3.tsv
}

@test "sim: frame normalisation" {
	every_way sim "$REFERENCE/sim_qmap.h5" 4 --normalize --mask "$REFERENCE/sim_qmap.h5" "$REFERENCE/sim.imm"
	g2 --normalize --qmap "$REFERENCE/sim_qmap.h5" "$REFERENCE/sim_eiger_master.h5" >eiger.tsv
	all_match sim_g2_framenorm.tsv
}

@test "sparse: Rigaku events with empty frames" {
	every_way sparse "$REFERENCE/sparse_qmap.h5" 4 "$REFERENCE/sparse.bin"
	g2 --qmap "$REFERENCE/sparse_qmap.h5" < <(cat "$REFERENCE/sparse.bin") >pipe.tsv
	all_match sparse_g2.tsv
}

@test "colloid100: real speckle" {
	every_way colloid "$REFERENCE/colloid100_qmap.h5" 4 "$DATA/xpcs/colloid100.h5"
	all_match colloid100_g2.tsv
}

# totals FILE: the number of events and their sum.
totals() {
	xpcs-map --text "$1" | awk '$2 == "events" { n++; sum += $5 } END { printf "%d %d\n", n, sum }'
}

# frame_sums FILE: each frame's sum, then the number of masked pixels.
frame_sums() {
	xpcs-map --text "$1" | awk '$2 == "events" { sum[$4] += $5 } $2 == "masked" { masked++ }
		END { printf "%d %d %d\n", sum[0], sum[1], masked }'
}

@test "the real IMM and the real stack decode to their known sums" {
	[ "$(totals "$DATA/xpcs/B020_bluesky_demo_00001-00021.imm")" = "198 176727" ]
	[ "$(totals "$DATA/xpcs/colloid100.h5")" = "1022754 4389466" ]
}

@test "the real Eiger files decode to their known sums, with no plug-ins" {
	export HDF5_PLUGIN_PATH=$PWD
	[ "$(frame_sums "$DATA"/xpcs/eiger1_*_bslz4_*.h5)" = "10401533 10401533 38164" ]
	[ "$(frame_sums "$DATA"/xpcs/eiger1_*_lz4_*.h5)" = "10401533 10401533 38164" ]
	[ "$(frame_sums "$DATA"/xpcs/eiger2_*_uint32_*.h5)" = "21891240 21891240 0" ]
	[ "$(frame_sums "$DATA"/xpcs/eiger2_*_uint8_*.h5)" = "3648540 3648540 0" ]
}
