#!/usr/bin/env bats
# Result tables, and the sources of imported arrays.
load common

@test "text stays text in a .csv result, and exact in TSV" {
	printf 'a\tb\n=1+1\t-2.5\n@SUM(A1,B1)\t+4\n-\t-inf\n"# of birds"\t-A1\n' >table
	kv-cat --tsv table | cmp - table
	kv-cat --tsv table -o out.csv
	printf '%s\n' a,b "'=1+1,-2.5" "\"'@SUM(A1,B1)\",+4" -,-inf "\"# of birds\",'-A1" | cmp - out.csv
}

@test "a result whose name promises another format draws a warning" {
	printf 'a\n1\n' >table
	for name in out.json out.tsv.gz out.hdf; do
		refuses 0 "$name: is written as plain tab-separated text" kv-cat --tsv table -o "$name"
	done
	for name in out.tsv out.CSV ./out out.1; do
		[ -z "$(kv-cat --tsv table -o "$name" 2>&1)" ]
	done
}

@test "arrays that are read whole are hashed whole" {
	"$PYTHON" - <<-'END'
		import h5py, numpy
		values = numpy.zeros(600000)
		for name in "ab":
		    values[1000] += 1
		    values.tofile(name + ".raw")
		    with h5py.File(name + ".h5", "w") as file:
		        file.create_dataset("v", data=values, track_times=False)
	END
	for name in a b; do
		kv-cat --raw v:f64 "$name.raw" -o "$name-raw.kv"
		kv-cat --dataset v "$name.h5" -o "$name-h5.kv"
	done
	for form in raw h5; do
		[ "$(kv-cat --tsv "a-$form.kv" "b-$form.kv" | wc -l)" = 1200001 ]
		refuses 1 "a.$form.*twice" kv-cat --tsv "a-$form.kv" "a-$form.kv"
	done
	kv-cat --raw v:f64 --part 1/2 a.raw -o part1.kv
	kv-cat --raw v:f64 --part 2/2 a.raw -o part2.kv
	[ "$(kv-cat --tsv part1.kv part2.kv | wc -l)" = 600001 ]
	refuses 1 'a.raw' kv-cat --tsv a-raw.kv part1.kv part2.kv
}
