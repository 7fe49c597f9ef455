// SPDX-License-Identifier: GPL-2.0-only
/* The module's parameters. Those of DCQCN have mlx5's names, where mlx5 has the same setting. */
#include <tern/core/param.h>

#include "roce.h"

struct roce_options roce_options __read_mostly = {
	.bursts = true,
	.wide_packets = true,
	.selective_repeat = true,
	.multipath = true,
	.congestion_control = true,
	.piggyback = true,
	.long_window = true,
	.ecn = true,
	.dcqcn = {
		.np_enable = true,
		.rp_enable = true,
		.cnp_interval = 50,
		.cnp_dscp = 48,
		.cnp_priority = 6,
		.cut_interval = 4,
		.gain = 5,
		.alpha_interval = 55,
		.increase_interval = 300,
		.stage_steps = 1,
		.ai_rate = 5,
		.hai_rate = 50,
		.min_rate = 1,
	},
};

module_param_named(roce_v1, roce_options.v1, bool, 0644);
MODULE_PARM_DESC(roce_v1, "Give new links RoCE v1 GIDs too, which shifts the GID indices (default: N)");
module_param_named(bursts, roce_options.bursts, bool, 0644);
MODULE_PARM_DESC(bursts, "Agree on GSO bursts with Tern peers, for new QPs (default: Y)");
module_param_named(wide_packets, roce_options.wide_packets, bool, 0644);
MODULE_PARM_DESC(wide_packets, "Agree on packets that fill the interface's MTU, for new QPs (default: Y)");
module_param_named(selective_repeat, roce_options.selective_repeat, bool, 0644);
MODULE_PARM_DESC(selective_repeat, "Agree to resend only what is lost, for new QPs (default: Y)");
module_param_named(multipath, roce_options.multipath, bool, 0644);
MODULE_PARM_DESC(multipath, "With selective_repeat, vary the UDP source port (default: Y)");
module_param_named(congestion_control, roce_options.congestion_control, bool, 0644);
MODULE_PARM_DESC(congestion_control, "With selective_repeat, keep a congestion window (default: Y)");
module_param_named(piggyback, roce_options.piggyback, bool, 0644);
MODULE_PARM_DESC(piggyback, "With selective_repeat, let a ping-pong's requests carry its ACKs (default: Y)");
module_param_named(long_window, roce_options.long_window, bool, 0644);
MODULE_PARM_DESC(long_window, "With congestion_control, exceed 512 KiB on long paths (default: Y)");
module_param_named(ecn, roce_options.ecn, bool, 0644);
MODULE_PARM_DESC(ecn, "Have new RC and UC QPs ask for congestion marks (default: Y)");
module_param_named(np_enable, roce_options.dcqcn.np_enable, bool, 0644);
MODULE_PARM_DESC(np_enable, "DCQCN: answer congestion marks with CNPs (default: Y)");
module_param_named(rp_enable, roce_options.dcqcn.rp_enable, bool, 0644);
MODULE_PARM_DESC(rp_enable, "DCQCN: slow down on CNPs (default: Y)");

#define NUMBER(name, field, min, max) TERN_NUMBER_PARAM(name, roce_options.dcqcn.field, min, max)

#define MAX_TIME	USEC_PER_SEC
#define MAX_RATE	1000000

NUMBER(np_min_time_between_cnps, cnp_interval, 0, MAX_TIME);
MODULE_PARM_DESC(np_min_time_between_cnps, "DCQCN: in microseconds (default: 50)");
NUMBER(np_cnp_dscp, cnp_dscp, 0, 63);
MODULE_PARM_DESC(np_cnp_dscp, "DCQCN: the DSCP of a CNP (default: 48)");
NUMBER(np_cnp_prio, cnp_priority, 0, 7);
MODULE_PARM_DESC(np_cnp_prio, "DCQCN: the priority of a CNP (default: 6)");
NUMBER(rp_rate_reduce_monitor_period, cut_interval, 0, MAX_TIME);
MODULE_PARM_DESC(rp_rate_reduce_monitor_period, "DCQCN: the least microseconds between cuts (default: 4)");
NUMBER(rp_gain, gain, 1, 1024);
MODULE_PARM_DESC(rp_gain, "DCQCN: alpha's step, in parts of 1024 (default: 5)");
NUMBER(rp_dce_tcp_rtt, alpha_interval, 1, MAX_TIME);
MODULE_PARM_DESC(rp_dce_tcp_rtt, "DCQCN: the microseconds in which alpha decays by a step (default: 55)");
NUMBER(rp_time_reset, increase_interval, 1, MAX_TIME);
MODULE_PARM_DESC(rp_time_reset, "DCQCN: the microseconds between rises (default: 300)");
NUMBER(rp_threshold, stage_steps, 0, 31);
MODULE_PARM_DESC(rp_threshold, "DCQCN: the rises in each stage of recovery (default: 1)");
NUMBER(rp_ai_rate, ai_rate, 1, MAX_RATE);
MODULE_PARM_DESC(rp_ai_rate, "DCQCN: the additive increase, in Mb/s (default: 5)");
NUMBER(rp_hai_rate, hai_rate, 1, MAX_RATE);
MODULE_PARM_DESC(rp_hai_rate, "DCQCN: the hyper increase, in Mb/s (default: 50)");
NUMBER(rp_min_rate, min_rate, 1, MAX_RATE);
MODULE_PARM_DESC(rp_min_rate, "DCQCN: the lowest rate, in Mb/s (default: 1)");

/* Returns the extensions that a new QP offers to its peer at @av. RoCE v1 has none. */
u32 roce_features(const struct tern_av *av)
{
	u32 bursts = TERN_FEATURE_BURSTS | (tern_av_is_ipv6(av) ? 0 : TERN_FEATURE_ID_TAGS);

	if (av->bare_grh)
		return 0;
	return (READ_ONCE(roce_options.bursts) ? bursts : 0) |
	       (READ_ONCE(roce_options.wide_packets) ? TERN_FEATURE_WIDE : 0) |
	       (READ_ONCE(roce_options.selective_repeat) ? TERN_FEATURE_SELECTIVE : 0) |
	       (READ_ONCE(roce_options.long_window) ? TERN_FEATURE_LONG_WINDOW : 0) |
	       (READ_ONCE(roce_options.multipath) ? TERN_FEATURE_PATHS : 0) |
	       (READ_ONCE(roce_options.piggyback) ? TERN_FEATURE_PIGGYBACK : 0) |
	       (READ_ONCE(roce_options.congestion_control) ? TERN_FEATURE_CONGESTION : 0);
}
