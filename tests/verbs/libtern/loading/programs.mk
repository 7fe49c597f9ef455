# SPDX-License-Identifier: GPL-2.0-only
# Part of tests/Makefile: the programs with which tests find out how libtern is loaded.

LOADING := verbs/libtern/loading
RELEASE := 45541e0

.PHONY: loading
loading: libtern $(addprefix $(BIN)/,by-dlopen changed-layout.so loading-cases loading-linked)
loading: $(if $(shell git cat-file -t $(RELEASE) 2>/dev/null),$(BIN)/release/loading-linked)

# The program also runs on Debian 12. Leaving out the library's unused functions leaves out their need
# for a newer glibc.
LOADING_OBJECTS := $(call objects,$(LOADING)/provider.c) $(call library,cm harness pair work)
FLAGS += -ffunction-sections
link_loading = $(CC) $(FLAGS) $(LDFLAGS) -Wl,--gc-sections,--as-needed -o $@ $(LOADING_OBJECTS) $1 -libverbs -lrdmacm

$(BIN)/loading-cases: $(LOADING_OBJECTS) | libtern
	$(call link_loading)

$(BIN)/loading-linked: $(LOADING_OBJECTS) | libtern
	$(call link_loading,-L$(BIN) -ltern)

$(BIN)/release/loading-linked: $(LOADING_OBJECTS) $(BIN)/release/libtern.so.1
	$(call link_loading,-L$(@D) -ltern)

$(BIN)/release/libtern.so.1:
	mkdir -p $(O)/release
	git -C .. archive $(RELEASE) tools/libtern uapi | tar -x -C $(O)/release
	$(MAKE) -C $(O)/release/tools/libtern O=$(@D)

$(BIN)/by-dlopen: $(call objects,$(LOADING)/by_dlopen.c) | libtern
	$(CC) $(FLAGS) $(LDFLAGS) -o $@ $^

$(BIN)/changed-layout.so: $(LOADING)/changed_layout.c | libtern
	$(CC) $(FLAGS) $(LDFLAGS) -shared -fPIC -o $@ $<
