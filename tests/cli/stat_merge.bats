# However the rows are cut, carried and merged, the result is that of the whole.
# shellcheck disable=SC2086 # an engine comes with its options
load common
load stat

setup_file() {
	oracle table 20000 >"$BATS_FILE_TMPDIR/t.csv"
}

setup() {
	enter_sandbox
	ln -s "$BATS_FILE_TMPDIR/t.csv" .
}

@test "parts, sorted text and partial merges give the whole" {
	for engine in "${ENGINES[@]}"; do
		for by in '' '--by site' '--by site,tag'; do
			stat-learn $engine $by t.csv | stat-derive >whole
			in_parts 7 $engine $by --text t.csv | sort -n | stat-derive --partial | stat-derive >parts
			alike whole parts
		done
	done
}

@test "lags that span many parts, and slabs" {
	head -n 301 t.csv >short.csv
	for form in '--max-lag 30' '--max-lag 9 --by site' '--slab 20 --lags 4,0,2'; do
		stat-learn autocorrelative -c a $form short.csv | stat-derive >whole
		in_parts 41 autocorrelative -c a $form short.csv | stat-derive >parts
		alike whole parts
	done
}

@test "threads and processors do not change a byte" {
	for engine in "${ENGINES[@]}" 'kmeans -c a,b -k 2,5'; do
		stat-learn $engine -j 1 t.csv >one
		stat-learn $engine -j 3 t.csv | cmp - one
		SLUICE_CPU=plain stat-learn $engine t.csv | cmp - one
		cmp <(stat-assess -j 1 -m one t.csv) <(stat-assess -j 3 -m one t.csv)
	done
}

@test "a sample is the same in parts, and changes with its seed" {
	stat-learn descriptive -c b --sample 0.1 t.csv | stat-derive >whole
	WITHIN=0.08 has whole 1 n=2000
	in_parts 3 descriptive -c b --sample 0.1 t.csv | stat-derive >parts
	alike whole parts
	run ! cmp whole <(stat-learn descriptive -c b --sample 0.1 --seed 2 t.csv | stat-derive)
}

@test "a stream gives what its table gives" {
	kv-cat t.csv >t.kv
	for engine in "${ENGINES[@]}"; do
		stat-learn $engine --by site --where 'tag!=t1' t.csv | stat-derive >whole
		in_parts 3 $engine --by site --where 'tag!=t1' t.kv | stat-derive >parts
		alike whole parts
	done
}

@test "every engine gives the same through kv-run" {
	for engine in "${ENGINES[@]}"; do
		stat-learn $engine --by site t.csv | stat-derive >whole
		kv-run --work "$engine" --maps 3 --reduces 2 --map "stat-learn $engine --by site --part {}" \
			--reduce 'stat-derive --partial' t.csv | stat-derive >parts
		alike whole parts
	done
}

@test "the recipe gives the same on nodes, with k-means by rounds" {
	recipe=(make -s -f "$ROOT/share/make/stat.mk" TABLES=t.csv 'LEARN=-c b,c --by site' MAPS=3 REDUCES=2)
	"${recipe[@]}" ENGINE=kmeans KMEANS='-k 1,3 --passes 5' NAME=here here.tsv here-rows.tsv
	"${recipe[@]}" ENGINE=kmeans KMEANS='-k 1,3 --passes 5' NAME=there NODES=: there.tsv
	alike here.tsv there.tsv
	"${recipe[@]}" ENGINE=pca NODES=: all pca-test.tsv
	stat-learn pca -c b,c --by site t.csv | stat-derive >whole
	alike whole pca.tsv
}

@test "what stat-derive prints can be typed back as a model" {
	while read -r table engine; do
		stat-learn $engine --by site t.csv >learnt.kv
		stat-derive --table "$table" learnt.kv | stat-learn "${engine%% *}" --prior --by site >typed.kv
		stat-assess -m learnt.kv --where site=east t.csv >wanted
		stat-assess -m typed.kv --where site=east t.csv >found
		alike wanted found
	done <<-END
		summary descriptive -c a,c
		histogram order -c b,tag
		summary correlative -c a,c
		correlogram autocorrelative -c a --max-lag 2
		cells contingency -c tag,b
		summary multicorrelative -c a,c
		covariance pca -c a,c
		clusters kmeans -c a,c -k 2,3
	END
}

@test "counts pass 2^32" {
	printf '%s\n' column,n,mean,sd x,6000000000,1,0 x,6000000000,3,0 | stat-learn descriptive --prior |
		stat-derive | has - 1 n=12000000000 mean=2 variance=1.0000000000833 kurtosis_g2=-2
	printf '%s\n' column,value,count x,1,9007199254740993 x,2,9007199254740993 | stat-learn order --prior |
		stat-derive --partial | stat-derive | has - 3 quantile=1.5
	printf '%s\n' x,y,x_value,y_value,count u,v,a,a,6000000000 u,v,b,b,6000000000 |
		stat-learn contingency --prior | stat-test -m - | has - 1 statistic=12000000000 p=0
	printf '%s\n' x,y,n,mean_x,mean_y,variance_x,variance_y,covariance u,v,6e9,0,0,1,1,0 u,v,6e9,2,2,1,1,0 |
		stat-learn correlative --prior | stat-derive | WITHIN=1e-9 has - 1 n=12000000000 r=0.5
}

@test "models merge whatever the order of their columns" {
	awk 'BEGIN { srand(5); print "a,b,c"; while (n++ < 60) print int(rand() * 5) "," int(rand() * 90) "," 100 + n % 7 }' >all.csv
	head -n 31 all.csv >one.csv
	sed 2,31d all.csv | awk -F , '{ print $3 "," $1 "," $2 }' >two.csv
	for engine in descriptive order correlative multicorrelative pca; do
		stat-learn $engine all.csv | stat-derive >whole
		for form in '' --text; do
			stat-learn $engine $form one.csv >one.kv
			stat-learn $engine $form two.csv >two.kv
			cat one.kv two.kv | stat-derive --partial | stat-derive >parts
			alike whole parts
		done
	done
	# Sorted rows no longer tell which model they belong to.
	refuses 1 stat.request stat-derive <(sort -s -n one.kv two.kv)
	stat-learn contingency -c a,c all.csv | stat-derive >whole
	stat-derive <(stat-learn contingency -c a,c one.csv) <(stat-learn contingency -c c,a two.csv) | cmp - whole
	printf '%s\n' a,b 0,10 4,70 >centers.csv
	stat-learn kmeans --centers centers.csv --passes 1 all.csv | stat-derive >whole
	stat-derive <(stat-learn kmeans --centers centers.csv --passes 1 one.csv) \
		<(stat-learn kmeans -c b,a --centers centers.csv --passes 1 two.csv) >parts
	alike whole parts
}

@test "shards that hold only a header merge with any others" {
	echo name,x,y | tee empty1.csv >empty2.csv
	printf '%s\n' name,x,y a,1,2 b,2,5 c,4,4 >rows.csv
	for engine in descriptive order 'order -c name' correlative 'autocorrelative --max-lag 1' 'contingency -c name,x' \
		multicorrelative pca 'kmeans -k 2' 'descriptive --by name'; do
		for shard in empty1 rows empty2; do stat-learn $engine $shard.csv; done | stat-derive --expect 3 >parts
		stat-learn $engine rows.csv | stat-derive | cmp - parts
	done
	refuses 1 'no column holds numbers' stat-learn descriptive <(printf '%s\n' name a b)
}

@test "large files that differ in one value are two inputs" {
	seq 1000000 1999999 >one.txt
	sed 400001s/0$/1/ one.txt >two.txt
	for file in one two; do stat-learn descriptive $file.txt >$file.kv; done
	stat-derive one.kv two.kv | WITHIN=0 has - 1 n=2000000 sum=2999999000001
	refuses 1 'one.txt.*counted twice' stat-derive one.kv one.kv
}

@test "models that do not belong together are refused" {
	stat-learn descriptive -c a --part 1/2 t.csv >half.kv
	refuses 1 'part 2/2 .* is missing' stat-derive half.kv
	stat-derive --incomplete half.kv | has - 1 column=a
	refuses 1 'counted twice' stat-derive half.kv half.kv
	refuses 1 'stat.engine' stat-derive half.kv <(stat-learn order -c a t.csv)
	refuses 1 'stat.request' stat-derive half.kv <(stat-learn descriptive -c b t.csv)
	refuses 1 'stat.group_by' stat-derive half.kv <(stat-learn descriptive -c a --by site t.csv)
	refuses 1 'where 2 were expected' stat-derive --expect 2 <(stat-learn descriptive t.csv)
	refuses 1 'different centers' stat-derive <(stat-learn kmeans t.csv) <(stat-learn kmeans --where site=east t.csv)
	refuses 2 'start-only' stat-learn kmeans --part 1/2 t.csv
	refuses 1 'is not a model' stat-derive t.csv
}
