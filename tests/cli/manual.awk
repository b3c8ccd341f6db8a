# Print the code or the output (`wanted`) of an mdoc page's examples under `heading`.
# See manual.bash.

function unescape(text,    plain, at, name) {
	while ((at = index(text, "\\")) > 0) {
		name = substr(text, at + 1, substr(text, at + 1, 1) == "(" ? 3 : 1)
		if (!(name in escapes)) {
			print FILENAME ": line " FNR ": write a backslash as \\e" >"/dev/stderr"
			exit 1
		}
		plain = plain substr(text, 1, at - 1) escapes[name]
		text = substr(text, at + 1 + length(name))
	}
	return plain text
}

function end_example(    i, line, prompted, continued, is_code, terminator) {
	for (i = 1; i <= count; i++)
		prompted = prompted || lines[i] ~ /^\$ /
	for (i = 1; i <= count; i++) {
		line = lines[i]
		is_code = !prompted || continued || terminator != "" || sub(/^\$ /, "", line)
		continued = is_code && line ~ /(\\|\||&&)$/
		if (line == terminator)
			terminator = ""
		else if (is_code && match(line, /<< ?'?[A-Z]+/)) {
			terminator = substr(line, RSTART, RLENGTH)
			sub(/^<< ?'?/, "", terminator)
		}
		if (wanted == (is_code ? "code" : "output"))
			print line
	}
	count = in_block = left_out = 0
}

function add(text) {
	if (!left_out && (in_section || in_subsection || heading == "all"))
		lines[++count] = unescape(text)
}

BEGIN {
	n = split("e \\ (rs \\ - - (aq ' (dq \" (ga ` (ha ^ (ti ~ (ba |", pairs, " ")
	for (i = 1; i < n; i += 2)
		escapes[pairs[i]] = pairs[i + 1]
	escapes["&"] = ""
	escapes[" "] = " "
}

/^\.S[hs] / {
	title = substr($0, 5)
	gsub(/"/, "", title)
	in_subsection = title == heading
	if ($1 == ".Sh")
		in_section = in_subsection
}
/^\.\\" not run/ { left_out = 1 }
/^\.Dl / { add(substr($0, 5)); end_example() }
/^\.Ed/ { end_example() }
in_block && !/^\./ { add($0) }
/^\.Bd .*-literal/ { in_block = 1 }
