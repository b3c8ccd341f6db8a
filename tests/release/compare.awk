# compare.awk RELEASED PRINTED: the same rows, with the released columns first and their numbers
# within a millionth.  Columns after those are free.
function is_number(text) { return text ~ /^-?[0-9.]+(e[-+]?[0-9]+)?$/ }
function differs(a, b) {
	if (is_number(a) && is_number(b) && a b ~ /[.e]/)
		return (a - b) ^ 2 > 1e-12 * a * a + 1e-28
	return a "" != b ""
}
BEGIN { FS = "\t" }
FILENAME == ARGV[1] { released[++rows] = $0; next }
{
	columns = split(released[++printed], wanted)
	for (i = 1; i <= columns; i++)
		if (differs(wanted[i], $i)) {
			print "row " printed ", column " i ": " $i " was " wanted[i]
			failed = 1
		}
}
END {
	if (printed != rows)
		print printed + 0 " rows were " rows + 0
	exit failed || printed != rows
}
