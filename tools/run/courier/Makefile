# SPDX-License-Identifier: GPL-2.0-only
# make O=DIR [SYSROOT=DIR] builds the courier.

O ?= ../../../build/tools
CFLAGS ?= -O2 -g
FLAGS := $(if $(SYSROOT),--sysroot=$(SYSROOT)) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter

$(O)/courier: $(wildcard *.[ch]) Makefile
	@mkdir -p $(O)
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -static -o $@ $(filter %.c,$^)
