// SPDX-License-Identifier: GPL-2.0-only
/* The vocabulary of "ternctl inject". */
#include <ctype.h>
#include <infiniband/verbs.h>
#include <string.h>

#include "inject.h"

/* The kernel's numbers for the types of QP that no program can create. */
#define QPT_SMI	0
#define QPT_GSI	1

#define CALL(name)	BIT(TERN_CALL_##name)

const struct word fault_words[] = {
	{ "fail", TERN_FAULT_REQUEST },
	{ "rnr", TERN_FAULT_RNR },
	{ "drop", TERN_FAULT_DROP },
	{ "delay", TERN_FAULT_DELAY },
	{ "repeat", TERN_FAULT_REPEAT },
	{ "duplicate", TERN_FAULT_REPEAT },
	{ "damage", TERN_FAULT_DAMAGE },
	{ "corrupt", TERN_FAULT_DAMAGE },
	{ "strict", TERN_FAULT_STRICT },
	{ "qp-fatal", TERN_FAULT_QP_FATAL },
	{ "qp-error", TERN_FAULT_QP_FATAL },
	{ "cq-error", TERN_FAULT_CQ_ERROR },
	{ "srq-error", TERN_FAULT_SRQ_ERROR },
	{ "srq-limit", TERN_FAULT_SRQ_LIMIT },
	{ "srq-limit-reached", TERN_FAULT_SRQ_LIMIT },
	{ "port-down", TERN_FAULT_PORT_DOWN },
	{ "port-error", TERN_FAULT_PORT_DOWN },
	{ "device-fatal", TERN_FAULT_DEVICE_FATAL },
	{ "gid-change", TERN_FAULT_GID_CHANGE },
	{ "lid-change", TERN_FAULT_LID_CHANGE },
	{ "pkey-change", TERN_FAULT_PKEY_CHANGE },
	{ "sm-change", TERN_FAULT_SM_CHANGE },
	{ "reregister", TERN_FAULT_REREGISTER },
	{ "client-reregister", TERN_FAULT_REREGISTER },
	{}
};

/* A rule's options are printed in this order. */
const struct word option_words[] = {
	{ "on", ATTR(KINDS) },
	{ "op", ATTR(KINDS) },
	{ "opcode", ATTR(KINDS) },
	{ "packet", ATTR(KINDS) },
	{ "to", ATTR(STATE) },
	{ "dev", ATTR(DEVICE) },
	{ "device", ATTR(DEVICE) },
	{ "qp", ATTR(QPN) },
	{ "qpn", ATTR(QPN) },
	{ "nth-qp", ATTR(NTH_QP) },
	{ "type", ATTR(QP_TYPE) },
	{ "pid", ATTR(PID) },
	{ "comm", ATTR(COMMAND) },
	{ "command", ATTR(COMMAND) },
	{ "kernel", ATTR(CONSUMER) },
	{ "nth", ATTR(NTH) },
	{ "after", ATTR(AFTER) },
	{ "every", ATTR(EVERY) },
	{ "probability", ATTR(CHANCE) },
	{ "prob", ATTR(CHANCE) },
	{ "seed", ATTR(SEED) },
	{ "count", ATTR(COUNT) },
	{ "times", ATTR(COUNT) },
	{ "for", ATTR(DURATION) },
	{ "per", ATTR(SCOPE) },
	{}
};

const struct word status_words[] = {
	{ "loc_len_err", IBV_WC_LOC_LEN_ERR },
	{ "loc_qp_op_err", IBV_WC_LOC_QP_OP_ERR },
	{ "loc_prot_err", IBV_WC_LOC_PROT_ERR },
	{ "wr_flush_err", IBV_WC_WR_FLUSH_ERR },
	{ "mw_bind_err", IBV_WC_MW_BIND_ERR },
	{ "bad_resp_err", IBV_WC_BAD_RESP_ERR },
	{ "loc_access_err", IBV_WC_LOC_ACCESS_ERR },
	{ "rem_inv_req_err", IBV_WC_REM_INV_REQ_ERR },
	{ "rem_access_err", IBV_WC_REM_ACCESS_ERR },
	{ "remote-access", IBV_WC_REM_ACCESS_ERR },
	{ "rem_op_err", IBV_WC_REM_OP_ERR },
	{ "retry_exc_err", IBV_WC_RETRY_EXC_ERR },
	{ "retry-exceeded", IBV_WC_RETRY_EXC_ERR },
	{ "rnr_retry_exc_err", IBV_WC_RNR_RETRY_EXC_ERR },
	{ "rnr-retry-exceeded", IBV_WC_RNR_RETRY_EXC_ERR },
	{ "rem_inv_rd_req_err", IBV_WC_REM_INV_RD_REQ_ERR },
	{ "rem_abort_err", IBV_WC_REM_ABORT_ERR },
	{ "fatal_err", IBV_WC_FATAL_ERR },
	{ "resp_timeout_err", IBV_WC_RESP_TIMEOUT_ERR },
	{ "general_err", IBV_WC_GENERAL_ERR },
	{}
};

const struct word direction_words[] = { { "in", TERN_INBOUND }, { "out", TERN_OUTBOUND }, {} };

const struct word state_words[] = {
	{ "reset", IBV_QPS_RESET }, { "init", IBV_QPS_INIT }, { "rtr", IBV_QPS_RTR },
	{ "rts", IBV_QPS_RTS }, { "sqd", IBV_QPS_SQD }, { "err", IBV_QPS_ERR },
	{ "error", IBV_QPS_ERR }, {}
};

const struct word type_words[] = {
	{ "rc", IBV_QPT_RC }, { "uc", IBV_QPT_UC }, { "ud", IBV_QPT_UD },
	{ "xrc-send", IBV_QPT_XRC_SEND }, { "xrc-recv", IBV_QPT_XRC_RECV },
	{ "raw", IBV_QPT_RAW_PACKET }, { "srd", IBV_QPT_DRIVER },
	{ "gsi", QPT_GSI }, { "smi", QPT_SMI }, {}
};

const struct word scope_words[] = {
	{ "qp", TERN_PER_QP }, { "process", TERN_PER_PROCESS }, { "rule", TERN_PER_RULE }, {}
};

const struct word request_words[] = {
	{ "request", BIT(TERN_REQUEST_RECV) - 1 },
	{ "send", BIT(TERN_REQUEST_SEND) },
	{ "write", BIT(TERN_REQUEST_WRITE) },
	{ "rdma_write", BIT(TERN_REQUEST_WRITE) },
	{ "read", BIT(TERN_REQUEST_READ) },
	{ "rdma_read", BIT(TERN_REQUEST_READ) },
	{ "atomic", BIT(TERN_REQUEST_ATOMIC) },
	{ "flush", BIT(TERN_REQUEST_FLUSH) },
	{ "bind", BIT(TERN_REQUEST_BIND) },
	{ "invalidate", BIT(TERN_REQUEST_INVALIDATE) },
	{ "fast-reg", BIT(TERN_REQUEST_FAST_REG) },
	{ "recv", BIT(TERN_REQUEST_RECV) },
	{ "receive", BIT(TERN_REQUEST_RECV) },
	{}
};

const struct word verb_words[] = {
	{ "create", CALL(MODIFY_QP) - CALL(ALLOC_PD) },
	{ "modify", CALL(ATTACH_MCAST) - CALL(MODIFY_QP) },
	{ "register", CALL(REG_MR) | CALL(REREG_MR) },
	{ "open_device", CALL(OPEN_DEVICE) },
	{ "alloc_pd", CALL(ALLOC_PD) },
	{ "alloc_mw", CALL(ALLOC_MW) },
	{ "alloc_dm", CALL(ALLOC_DM) },
	{ "open_xrcd", CALL(OPEN_XRCD) },
	{ "create_cq", CALL(CREATE_CQ) },
	{ "create_qp", CALL(CREATE_QP) },
	{ "create_srq", CALL(CREATE_SRQ) },
	{ "create_ah", CALL(CREATE_AH) },
	{ "create_wq", CALL(CREATE_WQ) },
	{ "create_flow", CALL(CREATE_FLOW) },
	{ "modify_qp", CALL(MODIFY_QP) },
	{ "modify_srq", CALL(MODIFY_SRQ) },
	{ "modify_cq", CALL(MODIFY_CQ) },
	{ "modify_wq", CALL(MODIFY_WQ) },
	{ "resize_cq", CALL(RESIZE_CQ) },
	{ "attach_mcast", CALL(ATTACH_MCAST) },
	{ "reg_mr", CALL(REG_MR) },
	{ "alloc_mr", CALL(REG_MR) },
	{ "rereg_mr", CALL(REREG_MR) },
	{}
};

const struct word packet_words[] = {
	{ "send", BIT(TERN_PACKET_SEND) },
	{ "write", BIT(TERN_PACKET_WRITE) },
	{ "read", BIT(TERN_PACKET_READ) },
	{ "atomic", BIT(TERN_PACKET_ATOMIC) },
	{ "response", BIT(TERN_PACKET_RESPONSE) },
	{ "ack", BIT(TERN_PACKET_ACK) },
	{ "nak", BIT(TERN_PACKET_NAK) },
	{ "cnp", BIT(TERN_PACKET_CNP) },
	{ "mad", BIT(TERN_PACKET_MAD) },
	{ "other", BIT(TERN_PACKET_OTHER) },
	{}
};

const struct word trait_words[] = {
	{ "late", BIT(TERN_STRICT_LATE) },
	{ "slow", BIT(TERN_STRICT_SLOW) },
	{ "slots", BIT(TERN_STRICT_SLOTS) },
	{ "depths", BIT(TERN_STRICT_DEPTHS) },
	{ "order", BIT(TERN_STRICT_ORDER) },
	{ "opcodes", BIT(TERN_STRICT_OPCODES) },
	{ "receives", BIT(TERN_STRICT_RECEIVES) },
	{}
};

/* Case does not matter, - is like _, and a last "_err" or "_error" may be left out or swapped. */
static void normalize(char *to, size_t size, const char *text)
{
	size_t len;
	char *last;

	for (len = 0; text[len] && len < size - 1; len++)
		to[len] = text[len] == '-' ? '_' : tolower((unsigned char)text[len]);
	to[len] = '\0';
	last = strrchr(to, '_');
	if (last && (!strcmp(last, "_err") || !strcmp(last, "_error")))
		*last = '\0';
}

/* The prefix that libibverbs gives a name may be there too. */
static const char *without_prefix(const char *text)
{
	static const char * const prefixes[] = {
		"ibv_wc_", "ibv_wr_", "ibv_event_", "ibv_qps_", "ibv_qpt_", "ibv_", NULL
	};

	for (const char * const *prefix = prefixes; *prefix; prefix++)
		if (!strncasecmp(text, *prefix, strlen(*prefix)))
			return text + strlen(*prefix);
	return text;
}

const struct word *find_word(const struct word *table, const char *text)
{
	char wanted[64], known[64];

	normalize(wanted, sizeof(wanted), without_prefix(text));
	for (; table->text; table++) {
		normalize(known, sizeof(known), table->text);
		if (!strcmp(wanted, known))
			return table;
	}
	return NULL;
}

const char *word_for(const struct word *table, __u32 value)
{
	for (; table->text; table++)
		if (table->value == value)
			return table->text;
	return "?";
}

/* Returns the names in a table, for a message. The text is never freed. */
const char *all_words(const struct word *table)
{
	char *text = NULL;
	size_t size;
	FILE *to = open_memstream(&text, &size);

	if (!to)
		return "";
	for (const struct word *word = table; word->text; word++)
		if (word_for(table, word->value) == word->text)
			fprintf(to, "%s%s", word == table ? "" : ", ", word->text);
	fclose(to);
	return text;
}

const struct word *kind_words(const struct rule *rule)
{
	if (is_for_packets(rule))
		return packet_words;
	if (is_strict(rule))
		return trait_words;
	return rule->number[ATTR(FAULT)] == TERN_FAULT_VERB ? verb_words : request_words;
}

/* Returns the words for an option's values, or NULL if it takes a number or a name. */
const struct word *value_words(enum tern_inject_attribute attribute)
{
	switch (attribute) {
	case ATTR(STATE):
		return state_words;
	case ATTR(QP_TYPE):
		return type_words;
	case ATTR(SCOPE):
		return scope_words;
	default:
		return NULL;
	}
}
