# The examples in the pages of the stream tools.
load common
load manual

@test "kv-sort(1)" {
	run_examples kv-sort.1
}

@test "kv-sum(1)" {
	run_examples kv-sum.1
}

@test "kv-split(1)" {
	run_examples kv-split.1
}

@test "kv-run(1)" {
	run_examples kv-run.1
}

@test "kv(5)" {
	run_examples kv.5
}

@test "sluice(7)" {
	run_examples sluice.7
}
