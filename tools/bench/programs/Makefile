# SPDX-License-Identifier: GPL-2.0-only
# make O=DIR SYSROOT=DIR builds the benchmarks' programs for the guest.

O ?= ../../../build/bench/programs
SYSROOT ?= /
CFLAGS ?= -O2 -g
FLAGS := --sysroot=$(SYSROOT) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -Wno-missing-field-initializers

.PHONY: all libtern
all: $(O)/bystander $(O)/flows $(O)/ping $(O)/tcp-ping $(O)/verbs-bench libtern

libtern:
	$(MAKE) -C ../../libtern O=$(abspath $(O))

$(O)/tcp-ping: $(O)/tcp_ping.o $(O)/measure.o
	$(CC) $(FLAGS) $(LDFLAGS) -o $@ $^

$(O)/bystander: $(O)/bystander.o
$(O)/flows: $(O)/flows.o $(O)/rdma_flows.o
$(O)/ping: $(O)/ping.o
$(O)/verbs-bench: $(patsubst %,$(O)/%.o,main beside busy connect create idle stream)

$(O)/bystander $(O)/flows $(O)/ping $(O)/verbs-bench: $(patsubst %,$(O)/%.o,device link measure payload)
	$(CC) $(FLAGS) $(LDFLAGS) -o $@ $^ -lefa -lrdmacm -libverbs -pthread

$(O)/%.o: %.c $(wildcard *.h) Makefile
	@mkdir -p $(O)
	$(CC) $(FLAGS) $(CFLAGS) -c -o $@ $<
