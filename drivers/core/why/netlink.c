// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family of <tern_why.h>. */
#include <net/genetlink.h>
#include <net/sock.h>

#include "../admin.h"
#include "log.h"

static struct genl_family why_family;

/* The socket's owner counts, since a privileged program can be tricked into writing to a socket. */
static struct tern_log_reader why_reader_of(struct sk_buff *request)
{
	return tern_log_reader_for(NETLINK_CB(request).sk->sk_uid, tern_sent_by_admin(request));
}

static struct tern_log_reader *why_dump_reader(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct tern_log_reader) > sizeof(cb->ctx));
	return (struct tern_log_reader *)cb->ctx;
}

static int why_start_dump(struct netlink_callback *cb)
{
	*why_dump_reader(cb) = why_reader_of(cb->skb);
	return 0;
}

static int why_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct tern_why_record record;
	int room = genlmsg_total_size(nla_total_size(sizeof(record))) + NLMSG_HDRLEN;

	while (skb_tailroom(skb) >= room && tern_log_read(why_dump_reader(cb), &record)) {
		void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
					   &why_family, NLM_F_MULTI, TERN_WHY_GET);

		if (!header || nla_put(skb, TERN_WHY_A_RECORD, sizeof(record), &record))
			return -EMSGSIZE;
		genlmsg_end(skb, header);
	}
	return skb->len;
}

static int why_clear(struct sk_buff *skb, struct genl_info *info)
{
	struct tern_log_reader reader = why_reader_of(skb);

	tern_log_clear(&reader);
	return 0;
}

static const struct genl_ops why_ops[] = {
	{ .cmd = TERN_WHY_GET, .start = why_start_dump, .dumpit = why_dump },
	{ .cmd = TERN_WHY_CLEAR, .doit = why_clear },
};

static struct genl_family why_family __ro_after_init = {
	.name = TERN_WHY_FAMILY,
	.version = TERN_WHY_VERSION,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = why_ops,
	.n_ops = ARRAY_SIZE(why_ops),
};

int __init tern_why_init(void)
{
	return genl_register_family(&why_family);
}

void tern_why_exit(void)
{
	genl_unregister_family(&why_family);
	tern_log_exit();
}
