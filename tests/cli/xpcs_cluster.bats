# Multi-tau and two-time give the single-machine result through kv-run.
load common
load manual
load nodes

setup() {
	enter_sandbox
	xpcs-sim --quiet --shape 96x80 --frames 301 --bins 4 --qmap q.h5 -o run.imm
}

teardown() {
	stop_nodes
}

# agree FILE FILE: the same words, and the same numbers to rounding.
agree() {
	"$PYTHON" - "$@" <<-'END'
		import sys, numpy
		one, other = (numpy.genfromtxt(path, names=True, delimiter="\t") for path in sys.argv[1:])
		assert one.dtype.names == other.dtype.names and len(one) == len(other) > 0
		for name in one.dtype.names:
		    last_digit = 0.0011 if name.startswith("err_mode") else 1e-9
		    numpy.testing.assert_allclose(one[name], other[name], rtol=1e-6, atol=last_digit, err_msg=name)
	END
}

# both_ways MAPPER REDUCER [KV-RUN OPTION]...: write alone.kv and shared.kv.
both_ways() {
	$1 run.imm | xpcs-sort | $2 >alone.kv
	kv-run --work work --restart-if-changed --maps 3 --reduces 4 --with q.h5 --map "$1 --part {}" \
		--reduce "$2" "${@:3}" run.imm >shared.kv
}

# tables_agree TABLE...
tables_agree() {
	local table
	for table; do
		qnorm --qmap q.h5 --table "$table" alone.kv >alone.tsv
		qnorm --qmap q.h5 --table "$table" shared.kv >shared.tsv
		agree alone.tsv shared.tsv
	done
}

@test "multi-tau, by bin and by pixel" {
	both_ways 'xpcs-map --qmap q.h5' xpcs-corr
	tables_agree g2 g2-segments iq intensity contrast
	both_ways 'xpcs-map --average 2 --start 7' 'xpcs-corr --dpl 8'
	tables_agree g2
}

@test "two-time, under each normalisation" {
	for norm in dyn static time; do
		both_ways 'xpcs-map --qmap q.h5' "xpcs-corr --two-time --bins 1,3 --norm $norm"
		tables_agree two-time two-time-g2
	done
}

@test "more tasks than there are frames or bins" {
	both_ways 'xpcs-map --qmap q.h5 --end 9' 'xpcs-corr --multi-tau --two-time' --maps 11 --reduces 50
	tables_agree g2 two-time
}

@test "both at once, on nodes that get their files by transfer" {
	start_nodes
	both_ways 'xpcs-map --qmap q.h5' 'xpcs-corr --multi-tau --two-time --bins 2' \
		--sshloginfile "$LOGINS" --transfer
	tables_agree g2 two-time
}

@test "a reducer's output that is lost or doubled afterwards is refused" {
	both_ways 'xpcs-map --qmap q.h5' xpcs-corr
	refuses 1 'shard 3/4 .* is missing' qnorm work/reduce/{1,2,4}/output
	refuses 1 'counted twice' qnorm shared.kv work/reduce/2/output
}

@test "the tutorial of sluice-cluster(7)" {
	run_examples sluice-cluster.7 TUTORIAL
	agree alone.tsv shared.tsv
}
