# SPDX-License-Identifier: GPL-2.0-only
# The modules' CRC-32, from the same source, as a program for this processor.
# For another, give CC, O, and an emulator as RUN.

top := ../..
O ?= $(top)/build/crc
core := $(top)/drivers/core/crc
x86 := $(filter x86_64-%,$(shell $(CC) -dumpmachine))
variants := $(addprefix $(core)/, crc32.c crc32_scalar.c $(if $(x86),copy_avx.S crc32_fold.S crc32_x86.c))

# The kernel headers that the source names are empty here; kernel_shim.h stands in for them all.
empty := $(addprefix $(O)/empty/, tern/compat.h \
	$(shell sed -nE 's,^.include <((linux|asm)/.*)>,\1,p' $(variants) | grep -vx linux/types.h | sort -u))

CFLAGS := -O2 -Wall -Werror -mgeneral-regs-only -fno-strict-aliasing -z noexecstack -no-pie \
	-I$(O)/empty -I$(top)/include -I$(core) -include crc/kernel_shim.h \
	-D'__aligned(n)=__attribute__((aligned(n)))' -D'EXPORT_SYMBOL_GPL(name)=' \
	-D'SYM_FUNC_START(name)=.globl name; .balign 16; name:' -D'SYM_FUNC_END(name)=' -DRET=ret \
	-DSYM_TYPED_FUNC_START=SYM_FUNC_START -D'SYM_DATA_START_LOCAL(name)=name:' -D'SYM_DATA_END(name)='

.PHONY: run check libraries

run: $(O)/time
	@$<

check: $(O)/check
	@$(RUN) $<

libraries:
	@$(top)/tools/vm/need libdeflate-dev libisal-dev

$(O)/time: LDLIBS := -ldeflate -lisal
$(O)/time: | libraries

$(O)/time $(O)/check: $(O)/%: crc/%.c crc/kernel_shim.h $(variants) $(empty)
	$(CC) $(CFLAGS) -o $@ $< $(variants) $(LDLIBS)

$(empty):
	@mkdir -p $(@D) && touch $@
