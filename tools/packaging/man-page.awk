# SPDX-License-Identifier: GPL-2.0-or-later
#
# Turns a --help into a man page. That is a usage line, a sentence, paragraphs and indented tables,
# and an example. The variables are name, section, date, version and related.

function escaped(text)
{
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

# The length of the term that begins a table's row. A long one has only one blank after it.
function term_length(row,    option)
{
	option = "--?[a-zA-Z][a-z-]*( [A-Z][A-Z=,.:|-]*)?"
	if (match(row, /  /))
		return RSTART - 1
	if (match(row " ", "^" option "(, " option ")* "))
		return RLENGTH - 1
	return index(row " ", " ") - 1
}

NR == 1 {
	usage = substr($0, length("Usage: ") + 1)
	next
}

NR == 3 {
	summary = tolower(substr($0, 1, 1)) substr($0, 2)
	sub(/\.$/, "", summary)
	printf ".TH %s %s %s \"loadshare %s\"\n.nh\n.ad l\n", toupper(name), section, date, version
	print ".SH NAME\n" name " \\- " substr(escaped(summary), 3)
	print ".SH SYNOPSIS\n" escaped(usage) "\n.SH DESCRIPTION"
}

NR < 3 {
	next
}

in_example {
	sub(/^  /, "")
	print escaped($0)
	next
}

/Examples?:$/ {
	sub(/ ?Examples?:$/, "")
	if ($0 != "")
		print ".PP\n" escaped($0)
	print ".SH EXAMPLE\n.EX"
	in_example = 1
	next
}

/^$/ {
	needs_paragraph = 1
	next
}

/^  [^ ]/ {
	row = substr($0, 3)
	size = term_length(row)
	print ".TP\n\\fB" escaped(substr(row, 1, size)) "\\fR"
	$0 = substr(row, size + 1)
	needs_paragraph = 1
	sub(/^/, " ")
}

/^[^ ]/ && needs_paragraph {
	print ".PP"
	needs_paragraph = 0
}

{
	sub(/^ +/, "")
	if ($0 != "")
		print escaped($0)
}

END {
	print ".EE\n.SH SEE ALSO"
	count = split(related, pages, " ")
	for (i = 1; i <= count; i++) {
		sub(/\(/, " (", pages[i])
		print ".BR " escaped(pages[i]) (i < count ? "," : "")
	}
}
