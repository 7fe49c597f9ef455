# SPDX-License-Identifier: GPL-2.0-only
# Writes the C table of reasons from the headers in uapi/tern_reasons: each code, with its comment.
# A second table has the text of each name in names.h.

BEGIN { print "#include \"reasons.h\"\n\nconst struct reason reasons[] = {" }

/^\t\/\*/ { sentence = "" }

/^\t(\/| )\*/ {
	sub(/^\t(\/\*| \*\/?) ?/, "")
	sub(/ ?\*\/$/, "")
	gsub(/"/, "\\\"")
	sentence = sentence (sentence != "" && $0 != "" ? " " : "") $0
}

/^\tTERN_REASON_/ { printf "\t{ %s \"%s\", \"%s\" },\n", $3, substr($1, 13), sentence }

/^\tTERN_NAME_/ {
	sub(/,\t+\/\* /, "] = \"")
	sub(/ \*\/$/, "\",")
	names = names "\t[" substr($0, 2) "\n"
}

END { printf "\t{}\n};\n\nconst char *const reason_names[TERN_NR_NAMES] = {\n%s};\n", names }
