# shellcheck shell=bash
# Seeds: each engine's model as text, and its table.
printf '%s\n' x,y 1,2 4,3 2,2 7,5 3,9 4,4 >rows
for engine in descriptive order 'order --strings' 'order --sketch 0.1' correlative contingency \
	'autocorrelative --max-lag 1' 'autocorrelative --slab 2 --lags 1' multicorrelative pca \
	'descriptive -c y --by x --every 2 --weight y'; do
	# shellcheck disable=SC2086 # an engine comes with its options
	for part in 1 2; do stat-learn $engine --text --part $part/2 rows; done >"$engine.kv"
	stat-derive "$engine.kv" >"$engine.tsv"
done
stat-learn kmeans -k 1,2 --text rows | tee kmeans.kv | stat-derive >kmeans.tsv
stat-learn kmeans -k 2 --standardize --text rows >standardized.kv
for columns in x,y y,x; do stat-learn correlative -c $columns --where "${columns%,*}!=2" --text rows; done >swapped.kv
