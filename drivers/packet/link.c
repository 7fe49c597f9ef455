// SPDX-License-Identifier: GPL-2.0-only
/* Creates and destroys the parts of a link: its transmit queues, and the delay line above them. */
#include "delay.h"
#include "txq.h"

int tern_link_create(struct tern_link *link)
{
	tern_delay_line_init(link);
	return tern_txq_sets_create(link);
}
EXPORT_SYMBOL_GPL(tern_link_create);

void tern_link_destroy(struct tern_link *link)
{
	tern_link_drop_delayed(link);
	tern_txq_sets_destroy(link);
}
EXPORT_SYMBOL_GPL(tern_link_destroy);
