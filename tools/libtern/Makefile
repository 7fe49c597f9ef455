# SPDX-License-Identifier: GPL-2.0-only
# make O=DIR [SYSROOT=DIR] builds libtern.

O ?= ../../build/tools
CFLAGS ?= -O2 -g
FLAGS := $(if $(SYSROOT),--sysroot=$(SYSROOT)) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra \
	 -Wno-unused-parameter -I../../uapi -fPIC -fvisibility=hidden
# RDMAV_DRIVERS=DIR/libtern has libibverbs load libtern-rdmavNN.so, where NN is a past or a future
# version of its private interface.
LINKS := libtern.so $(patsubst %,libtern-rdmav%.so,34 57 59 $(shell seq 64 80))
OBJECTS := $(patsubst %.c,$(O)/libtern/%.o,$(wildcard *.c))

# libibverbs keeps pointers into the library for ever, so dlclose() must not unload it.
$(O)/libtern.so.1: $(OBJECTS)
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,libtern.so.1,-z,defs,-z,nodelete \
		-o $@ $^ -libverbs -ldl -pthread
	for link in $(LINKS); do ln -sf libtern.so.1 $(O)/$$link; done

$(O)/libtern/%.o: %.c $(wildcard *.h ../../uapi/tern_provider.h) Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<
