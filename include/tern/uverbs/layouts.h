/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The layouts of rdma-core's stock providers, for &tern_driver.layout, and that of Tern's own
 * provider. Each is linked into the lowest module that all of its users load.
 */
#ifndef TERN_LAYOUTS_H
#define TERN_LAYOUTS_H

#include <tern/core/layout.h>

extern const struct tern_layout tern_efa_layout;	/* in tern_srd */
extern const struct tern_layout tern_rxe_layout;	/* in tern_ibta, for RoCE and InfiniBand */
extern const struct tern_layout tern_siw_layout;	/* in tern_iwarp */
extern const struct tern_layout tern_libtern_layout;	/* in tern_core */

#endif /* TERN_LAYOUTS_H */
