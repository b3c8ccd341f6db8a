# shellcheck shell=bash
# Seeds: a stream of every type and kind of fact, in both forms, alone and joined.
printf '%s\n' '#kv.version=1' '#kv.table.a=n:int,x:f64' '#kv.table.b=y:f32,name:text' \
	'#kv.kind=seed' '#kv.max.last=7' $'1\ta\t5\t0.5' $'1\ta\t6\tnan' $'1\ta\t70000\t-1e300' \
	$'9\tb\t1.25\ttab\\there' $'9\tb\t-0\t' '#kv.sum.frames=3' \
	'#kv.cell=00000000000000ab:1-2/3:1/2' '#kv.end=5' >text.kv
kv-cat --binary text.kv >binary.kv
cat binary.kv text.kv binary.kv >joined.kv
