# shellcheck shell=bash
# Seeds: one small table in each style.
printf 'Title\n\nname,x,y\r\n"a\n""b""",1.5,-2\r\n# remark\nc,NA,0.12345678901234567\r\n' >commas
printf '\xef\xbb\xbfa;b\r1.234,5;2\r3,5;\rTotal;2' >semicolons
printf '# x y\n  1   2e3\n "3"  4\n' >blanks
printf 'city      n\nNew York  1\nRome      2\n' >gaps
printf '1\t2\t3\n4\t5\t6\n7\t8\t9\n' >numbers.tsv
