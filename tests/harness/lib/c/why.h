/* SPDX-License-Identifier: GPL-2.0-only */
/* What "ternctl why" says about this process. On another driver than Tern, these check nothing. */
#ifndef WHY_H
#define WHY_H

#include "harness.h"

/* Waits for a line that ends with the text, in which * stands for anything. */
void expect_why(const char *format, ...) __attribute((format(printf, 1, 2)));

/* Checks that no line ends with the text. */
void expect_no_why(const char *pattern);

/* Forgets the reasons so far. */
void clear_why(void);

/* Returns the port's address as a sentence has it, in a buffer that the next call reuses. */
const char *address_text(const struct port *port);

#endif
