/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The interface of /dev/tern_fuzz: mmap() maps the blocks' run counts, and write() feeds a parser.
 */
#ifndef TERN_FUZZ_H
#define TERN_FUZZ_H

#define FUZZ_BLOCKS	65536U

/* The first byte of a write selects the parser. */
enum fuzz_parser { FUZZ_MPA_REQUEST, FUZZ_MPA_REPLY, FUZZ_FRAME, FUZZ_TERMINATE, FUZZ_ATOMIC };

#ifdef __KERNEL__
#include <linux/fs.h>

/* The compiler inserts a call to this function in each basic block. */
void __sanitizer_cov_trace_pc(void);

/* Fails with EDOM if the parser's result breaks one of its invariants. */
ssize_t fuzz_parse(struct file *file, const char __user *from, size_t len, loff_t *position);
#endif

#endif
