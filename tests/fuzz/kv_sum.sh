# shellcheck shell=bash
printf '\357\273\277a\t1\t2.5\r\n\nlonger than eight\t9223372036854775807\tnan\na\t 7 \t1e300' >pairs
printf '%s\n' '#kv.version=1' '#kv.table.t=n:int,x:f32' $'2\tt\t5\t0.5' '#kv.end=1' >text.kv
