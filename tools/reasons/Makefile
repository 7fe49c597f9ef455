# SPDX-License-Identifier: GPL-2.0-only
# A part of the Makefiles of ternctl and libtern, which compile $(REASONS) with -I../reasons.

REASONS := $(wildcard ../reasons/*.c) $(O)/reason_table.c

# Both may be built at once, so the table gets its name by a rename.
$(O)/reason_table.c: ../reasons/table.awk $(wildcard ../../uapi/tern_reasons/*.h)
	@mkdir -p $(O)
	awk -f $^ >$@.$$$$ && mv $@.$$$$ $@
