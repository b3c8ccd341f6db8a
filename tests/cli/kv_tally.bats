# Inputs with the same content, or nearly the same, in the tools that merge many sources.
load common

setup() {
	need_tool stat-learn
	need_tool kde
	enter_sandbox
	printf 'x,y\n1,2\n3,4\n' >a.csv
}

# learn FILE [OPTION]...
learn() {
	stat-learn descriptive -c x "$@"
}

# count [OPTION]...: the rows in the models on standard input.
count() {
	stat-derive "$@" | awk 'NR == 2 { print $2 }'
}

@test "two files with the same content are refused by name, unless repeats are allowed" {
	cp a.csv b.csv
	{ learn a.csv; learn b.csv; } >models
	refuses 1 '(a.csv and b.csv|b.csv and a.csv): .*counted twice.*--allow-repeats' stat-derive models
	[ "$(count --allow-repeats --expect 2 <models)" = 4 ]
	for name in a b; do kde-map --x x --y y --radius 2 --cell 1 --extent -2,-2,8,8 $name.csv; done >tiles
	refuses 1 'b.csv.*counted twice' kde tiles
	kde --allow-repeats tiles | awk 'NR > 1 { sum += $3 } END { exit !(sum > 3.9 && sum < 4.1) }'
}

@test "every allowed repeat must be whole" {
	{ learn a.csv --part 1/2; learn a.csv --part 2/2; learn a.csv --part 2/2; } >models
	refuses 1 'a.csv: part 1/2 .* is missing' stat-derive --allow-repeats models
	learn a.csv --part 1/2 >>models
	[ "$(count --allow-repeats --expect 2 <models)" = 4 ]
}

@test "inputs without rows count for --expect and clash with nothing" {
	echo x,y | tee b.csv >c.csv
	{ learn a.csv; learn b.csv; learn c.csv; } >models
	[ "$(count --expect 3 <models)" = 2 ]
	refuses 1 'found 3 sources where 2' stat-derive --expect 2 models
}

@test "large files that differ in one value are two sources, and a file is not counted beside its parts" {
	{ echo x; seq 1000000 1699999; } >a.csv
	sed 's/^1001000$/1001001/' a.csv >b.csv
	learn a.csv >a.kv
	[ "$(learn b.csv | cat - a.kv | count --expect 2)" = 1400000 ]
	learn a.csv -j 1 >again.kv
	refuses 1 'a.csv: .*counted twice' stat-derive a.kv again.kv
	{ learn a.csv --part 1/2; learn a.csv --part 2/2; } >parts.kv
	refuses 1 'a.csv: was read whole, and seems to be counted twice' stat-derive a.kv parts.kv
}

@test "a file that is named twice draws a warning" {
	ln -s a.csv link.csv
	learn a.csv link.csv 2>said >model
	grep -q 'link.csv: is named twice' said
	kde --x x --y y --radius 2 --cell 1 a.csv ./a.csv 2>said >density
	grep -q './a.csv: is named twice' said
	need_tool xpcs-fit
	qnorm "$ROOT/tests/fixtures/v1/xpcs_sums.kv" >g2.tsv
	xpcs-fit g2.tsv g2.tsv 2>said >fits
	grep -q 'g2.tsv: is named twice' said
}
