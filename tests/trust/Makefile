# SPDX-License-Identifier: GPL-2.0-only
# make O=DIR SYSROOT=DIR builds hoard, and the programs of the subjects that these tests draw on.

O ?= ../../build/tests/trust
SYSROOT ?= /

.PHONY: all
all: $(O)/hoard
	$(MAKE) -C ../bypass O=$(abspath $(O)/../bypass)
	$(MAKE) -C ../srd O=$(abspath $(O)/../srd)

$(O)/hoard: hoard.c
	$(CC) --sysroot=$(SYSROOT) -O2 -Wall -Wextra -Werror -o $@ $< -libverbs
