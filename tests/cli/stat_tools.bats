# Messages, imports, pictures, stored models and the manual.
# shellcheck disable=SC2086 # an engine comes with its options
load common
load manual
load stat

@test "bad input is named" {
	printf '%s\n' a,b,c,d,e 1,2,3,9,7 2,1,3,4,7 5,2,7,1,7 3,3,6,8,7 4,9,13,2,7 1,1,2,2,7 >t.csv
	stat-learn multicorrelative t.csv >m.kv
	refuses 1 'singular: e is constant, and a, b, c are linearly dependent' stat-derive m.kv
	refuses 1 singular stat-assess -m m.kv t.csv
	refuses 1 singular stat-test -m m.kv t.csv
	stat-derive --table covariance m.kv | has - 5 sd=0
	refuses 1 'e is constant' stat-derive --normalize variance <(stat-learn pca t.csv)
	sed '4s/,2,/,two,/' t.csv >word.csv
	for engine in descriptive order correlative autocorrelative multicorrelative pca kmeans; do
		refuses 1 "word.csv: line 4: column 'b'" stat-learn $engine word.csv
	done
	refuses 1 "line 4: column 'b'.*infinite" stat-learn pca <(sed '4s/,2,/,inf,/' t.csv)
	refuses 2 'is for order' stat-learn descriptive --sketch 0.1 t.csv
	refuses 2 'expected descriptive' stat-learn t.csv
	refuses 2 'needs a table' stat-test -m - <m.kv
}

@test "assess keeps every row and field, whatever it can score" {
	printf '%s\n' g,x a,1 a,3 b,7 >learn.csv
	printf '%s\n' g,x,note 'a,02.00,"p, ""q"""' 'a,NA, r' c,1e0,007 >new.csv
	stat-learn descriptive --by g learn.csv | stat-assess -m - new.csv -o out.csv 2>said
	printf '%s\n' g,x,note,deviation_x 'a,02.00,"p, ""q""",0' 'a,NA, r,nan' c,1e0,007,nan | diff - out.csv
	grep -q 'missing value: 1' said
	grep -q 'lacks their group: 1' said
}

@test "an empty row keeps its place in a series, and an empty line is reported" {
	printf '%s\r\n' x,y 1,2 2,3 , 4,1 '' 7,7 3,1 | stat-learn autocorrelative --lags 1 |
		stat-derive | has - 1 n=3 r=0.192452830189 missing=1
	printf '%s\r\n' x 1 2 '' 4 | stat-learn autocorrelative 2>said >m.kv
	grep -q 'line 4: empty lines take no place' said
}

@test "the helpers of these tests can fail" {
	printf 'a\tb\n1\tnan\n' >one
	printf 'a\tb\n1.0000001\tnan\n' >other
	for wrong in a=1.0000001 a=nan b=0 c=1; do run ! has one 1 $wrong; done
	run ! has one 2 a=1
	run ! alike one other
}

@test "a table without rows gives counts of 0" {
	for engine in descriptive order correlative pca kmeans; do
		printf 'x,y\n1,2\n' | stat-learn $engine -c x,y --where x=5 | stat-derive | has - 1 n=0
	done
}

@test "HDF5 data sets and raw arrays come in slab by slab" {
	oracle arrays
	sets=(--dataset 'u,v=/flow/velocity' --dataset /flow/cell field.h5)
	raw=(--raw 'u:f32,v:f32be,cell:i16be' --offset 4 --slab 35)
	kv-cat "${sets[@]}" | kv-cat --tsv | diff - field.tsv
	kv-cat "${raw[@]}" field.raw | kv-cat --tsv | diff - field.tsv
	kv-cat "${raw[@]}" < <(cat field.raw) | kv-cat --tsv | diff - field.tsv
	kv-cat --places "${sets[@]}" field.h5 | kv-cat --tsv | has - 420 key=12 place=34 cell=200
	learn=(stat-learn autocorrelative -c u --slab 35 --max-lag 4)
	kv-cat "${sets[@]}" | "${learn[@]}" | stat-derive >whole
	for part in {1..4}; do
		kv-cat --part "$part/4" "${sets[@]}" | "${learn[@]}" >"hdf$part"
		kv-cat --part "$part/4" "${raw[@]}" field.raw | "${learn[@]}" >"raw$part"
	done
	for kind in hdf raw; do
		stat-derive "$kind"{1..4} >parts
		alike whole parts
		refuses 1 'part 3/4 .* is missing' stat-derive "$kind"{1,2,4}
	done
	refuses 2 '/flow/cell, /flow/velocity, /other' kv-cat field.h5
	refuses 1 'differs in shape' kv-cat --dataset other "${sets[@]}"
	refuses 1 'whole rows of 32' kv-cat --raw a:f64,b:f64,c:f64,d:f64 field.raw
	refuses 2 'expected up to' kv-cat --raw u:f16 field.raw
}

@test "tables come in without loss" {
	printf '%s\n' id,x 9007199254740993,1.5 007,NA >t.csv
	kv-cat --strings id t.csv | kv-cat --tsv -o back.csv
	printf '%s\n' key,id,x 1,9007199254740993,1.5 1,007,nan | diff - back.csv
	refuses 1 'not a Sluice stream' kv-cat <(seq 3)
	seq 3 | kv-cat --import | stat-learn descriptive | stat-derive | has - 1 mean=2
}

@test "every model and its table can be drawn" {
	oracle table 300 >t.csv
	for engine in "${ENGINES[@]}" 'kmeans -c a,b'; do
		stat-learn $engine --by site t.csv >m.kv
		kv-plot m.kv -o model.svg
		grep -q east model.svg
		[[ $engine != *--strings ]] || continue
		stat-derive m.kv | kv-plot -o table.svg
		grep -q east table.svg
	done
	stat-assess -m m.kv t.csv | kv-plot -o clusters.svg
	grep -q '>cluster<' clusters.svg
	stat-learn pca t.csv | stat-assess -m - t.csv | kv-plot -o scores.svg
	grep -q '>pc2<' scores.svg
	[ -z "$(ls "$TMPDIR")" ]
}

@test "models of the first release open" {
	stored() { stat-derive "$ROOT/tests/fixtures/v1/stat-$1.kv"; }
	stored descriptive | has - 1 sd=5.3499740394
	stored order | has - 4 quantile=9
	stored correlative | has - 1 r=0.919136433877
	stored autocorrelative | has - 2 r=0.462577639752
	stored contingency | has - 2 p_y_given_x=0.333333333333
	stored multicorrelative | has - 2 cholesky_y=1.71261708531
	stored pca | has - 1 eigenvalue=45.6846095534
	stored kmeans | has - 1 error=41.7142857143
	stat-learn descriptive "$ROOT/tests/fixtures/v1/stat-import.kv" | stat-derive | has - 2 mean=6.3
}

@test "models of version 2 open, and those of version 1 merge with new ones" {
	stored() { stat-derive "${@:2}" "$ROOT/tests/fixtures/v2/stat-$1.kv"; }
	stored weighted | has - 1 day=2024-01 n=2.5 mean=2.6
	stored standardized --table scales | has - 1 scale=5.3499740394
	printf '%s\n' y,x 0,29.2 | stat-learn descriptive | cat "$ROOT/tests/fixtures/v1/stat-descriptive.kv" - |
		stat-derive | has - 1 column=x n=11 mean=9.2
}

@test "the manual's examples run" {
	run_examples sluice-stat.7 TUTORIAL
	for page in stat-{learn,derive,assess,test}.1 stat-model.5 kv-cat.1; do
		run_examples $page
	done
}

@test "repeated tables draw a warning, and k-means can go on from their models" {
	small_table
	stat-learn kmeans --start-only xy.tsv >start.kv
	stat-learn kmeans --model start.kv xy.tsv >pass.kv
	refuses 1 allow-repeats stat-learn kmeans -m pass.kv -m pass.kv xy.tsv
	stat-learn kmeans -m pass.kv -m pass.kv --allow-repeats xy.tsv | stat-derive | has - 1 passes=2
	stat-learn descriptive xy.tsv >m.kv
	for tool in stat-assess stat-test; do
		$tool -m m.kv xy.tsv xy.tsv 2>said >result
		grep -q xy.tsv said
	done
}

@test "stat-test says that it has not read a piped table" {
	seq 1 9 | stat-learn descriptive -o nine.kv
	seq 1 20 | stat-test --model nine.kv 2>&1 | grep "the model's own rows"
	[ "$(seq 1 20 | stat-test --model nine.kv - 2>&1 | tail -n 1 | cut -f 3)" = 20 ]
}
