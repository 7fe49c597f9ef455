# SPDX-License-Identifier: GPL-2.0-only
# Writes the C table of reasons from the headers in uapi/tern_reasons: each code, with its comment.

BEGIN { print "#include \"reasons.h\"\n\nconst struct reason reasons[] = {" }

/^\t\/\*/ { sentence = "" }

/^\t(\/| )\*/ {
	sub(/^\t(\/\*| \*\/?) ?/, "")
	sub(/ ?\*\/$/, "")
	gsub(/"/, "\\\"")
	sentence = sentence (sentence != "" && $0 != "" ? " " : "") $0
}

/^\tTERN_REASON_/ { printf "\t{ %s \"%s\", \"%s\" },\n", $3, substr($1, 13), sentence }

END { print "\t{}\n};" }
