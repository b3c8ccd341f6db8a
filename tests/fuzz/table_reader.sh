# shellcheck shell=bash
# Seeds: one small table in each style.
printf 'Title\n\nname,x,y\r\n"a\n""b""",1.5,-2\r\n# remark\nc,NA,0.12345678901234567\r\n' >commas
printf '\xef\xbb\xbfa;b\r1.234,5;2\r3,5;\rTotal;2' >semicolons
printf '# x y\n  1   2e3\n "3"  4\n' >blanks
printf 'city      n\nNew York  1\nRome      2\n' >gaps
printf '1\t2\t3\n4\t5\t6\n7\t8\t9\n' >numbers.tsv
printf 'k,x\nnord,1.5\n# of birds,2\nsud,4\nSumme,7.5\n' >sums
gzip -n <commas >commas.gz
printf '\x93NUMPY\1\0\x55\0%-84s\n\1\2a\0\0\0\3\4b\0\0\0' \
	"{'descr':[('x','|u1',(2,)),('s','<U1')],'fortran_order':False,'shape':(2,)}" >fields.npy
