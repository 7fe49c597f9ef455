// SPDX-License-Identifier: GPL-2.0-only
/*
 * uverbs commands, ioctls and mappings, with no library between. Port A's device is of any type.
 * Half of the inputs ask for libtern's rings, if the device has them.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <tern_efa.h>
#include <tern_provider.h>
#include <tern_rxe.h>

#include "fuzzer.h"

#define MEMORY (32 * KIB)

/* The handles of the newest objects. */
static struct {
	__u32 pd, mr, dm, mw, cq, srq, qp, ah, xrcd;
} last;

static __u32 lkey, qpn;
static __u8 qp_type, *memory;
static bool efa, libtern, sound;
static int fd;

/* ib_core's part of a response comes first, and the driver's follows. */
static __u32 response[128];

/*
 * A command with a response starts with its address, which is kept sound: the kernel
 * may rightly write wherever that points.
 */
static bool call(int command, const void *body, size_t length, size_t out)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		__u8 body[256];
	} whole;
	size_t skip = out ? sizeof(__u64) : 0;

	memcpy(whole.body, body, length);
	memcpy(whole.body, &(void *){ response }, skip);
	out += out ? 128 : 0;
	if (!sound) {
		distort(whole.body + skip, length - skip);
		length = distort_length(length) & ~3;
		out = distort_length(out);
	}
	length += sizeof(whole.header);
	whole.header = (struct ib_uverbs_cmd_hdr){ command, length / 4, out / 4 };
	return write(fd, &whole, length) > 0;
}

#define TELL(command, type, ...) \
	call(IB_USER_VERBS_CMD_##command, &(struct ib_uverbs_##type){ __VA_ARGS__ }, \
	     sizeof(struct ib_uverbs_##type), 0)
#define ASK(command, type, ...) \
	call(IB_USER_VERBS_CMD_##command, &(struct ib_uverbs_##type){ __VA_ARGS__ }, \
	     sizeof(struct ib_uverbs_##type), sizeof(struct ib_uverbs_##type##_resp))

static void keep(__u32 *handle, bool made)
{
	if (made)
		*handle = response[0];
}

/* ib_core's structures end in an array of no length, where the driver's go. */
static bool call_with(int command, const void *body, size_t length, const void *driver,
		      size_t driver_length, size_t out)
{
	__u8 both[256];

	memcpy(mempcpy(both, body, length), driver, driver_length);
	return call(command, both, length + driver_length, out);
}

/* Adds the driver's part that the context's provider would, which for rxe and siw is none. */
#define CREATE(command, type, body, for_efa, for_libtern) \
	call_with(IB_USER_VERBS_CMD_##command, &(body), sizeof(struct ib_uverbs_##type), \
		  efa ? (void *)&(for_efa) : (void *)&(for_libtern), \
		  efa ? sizeof(for_efa) : libtern * sizeof(for_libtern), \
		  sizeof(struct ib_uverbs_##type##_resp))

/* The last attribute is a pointer, and its address stays sound. */
static void invoke(__u16 object, __u16 method, const struct ib_uverbs_attr *attrs, __u16 count)
{
	union {
		struct ib_uverbs_ioctl_hdr header;
		__u8 bytes[256];
	} whole = { .header = { sizeof(whole.header) + count * sizeof(*attrs), object, method,
				count } };

	whole.header.driver_id = efa ? RDMA_DRIVER_EFA : iwarp ? RDMA_DRIVER_SIW : RDMA_DRIVER_RXE;
	memcpy(whole.header.attrs, attrs, count * sizeof(*attrs));
	distort(whole.header.attrs, count * sizeof(*attrs) - sizeof(attrs->data));
	ioctl(fd, RDMA_VERBS_IOCTL, &whole);
}

/* Only this way can a command that has no response of its own get the driver's. */
static void invoke_write(int command, const void *body, size_t length)
{
	struct ib_uverbs_attr attrs[] = {
		{ UVERBS_ATTR_WRITE_CMD, 8, .data = command },
		{ UVERBS_ATTR_CORE_IN, length, .data = (uintptr_t)body },
		{ UVERBS_ATTR_UHW_OUT, 64, .data = (uintptr_t)response },
	};

	invoke(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, attrs, ARRAY_SIZE(attrs));
}

static void alloc_pd(void)
{
	keep(&last.pd, ASK(ALLOC_PD, alloc_pd));
}

static __u32 choose_rights(void)
{
	return choose_from(0x1f, 0, 1, 7, 0x1f | IBV_ACCESS_ON_DEMAND, 1 | IBV_ACCESS_ZERO_BASED);
}

static void reg_mr(void)
{
	if (!ASK(REG_MR, reg_mr, 0, (uintptr_t)memory, MEMORY / 4, (uintptr_t)memory, last.pd,
		 choose_rights()))
		return;
	last.mr = response[0];
	lkey = response[1];
}

static void create_cq(void)
{
	struct ib_uverbs_create_cq cq = { .cqe = 16, .comp_channel = -1 };
	struct tern_efa_create_cq driver = { 0, choose_from(32, 16), 1, choose(4) };
	struct tern_abi_create_cq ours = { choose(4) };

	keep(&last.cq, CREATE(CREATE_CQ, create_cq, cq, driver, ours));
}

static void resize_cq(void)
{
	struct ib_uverbs_resize_cq cq = { 0, last.cq, choose_from(32, 1) };
	struct tern_abi_create_cq ours = { choose(4) };

	CREATE(RESIZE_CQ, resize_cq, cq, ours, ours);
}

static void create_qp(void)
{
	struct tern_efa_create_qp_ex driver = {
		{ 0, 8 * sizeof(struct tern_efa_recv),
		  4 * choose_from(sizeof(struct tern_efa_send), sizeof(union tern_efa_wide_send)) },
		choose(2),
	};
	struct ib_uverbs_create_qp qp = {
		0, 0, last.pd, last.cq, last.cq, last.srq, 4, 4, 2, 2, 16, choose(2),
		efa ? choose_from(IBV_QPT_DRIVER, IBV_QPT_UD) : IBV_QPT_RC + choose(4) % 3,
		choose(4) == 1,
	};
	struct tern_abi_create_qp ours = { .flags = choose(2) };

	if (!CREATE(CREATE_QP, create_qp, qp, driver, ours))
		return;
	last.qp = response[0];
	qpn = response[1];
	qp_type = qp.qp_type;
}

/* The kernel's values for XRC's two QP types are libibverbs'. */
static void create_xrc_qp(void)
{
	bool target = choose(2);
	struct ib_uverbs_create_qp qp = {
		0, 0, target ? last.xrcd : last.pd, last.cq, last.cq, last.srq, 4, 4, 2, 2, 16, 0,
		target ? IBV_QPT_XRC_RECV : IBV_QPT_XRC_SEND, choose(2),
	};
	struct tern_abi_create_qp ours = { .flags = choose(2) };

	if (!CREATE(CREATE_QP, create_qp, qp, ours, ours))
		return;
	last.qp = response[0];
	qpn = response[1];
	qp_type = qp.qp_type;
}

/* A domain is private, or is shared by the uverbs file itself. */
static void use_xrc(void)
{
	struct ib_uverbs_create_xsrq srq = {
		.srq_type = IBV_SRQT_XRC, .pd_handle = last.pd, .max_wr = 4, .max_sge = 2,
		.xrcd_handle = last.xrcd, .cq_handle = last.cq,
	};
	struct ib_uverbs_open_qp qp = {
		.pd_handle = last.xrcd, .qpn = qpn, .qp_type = IBV_QPT_XRC_RECV,
	};

	switch (choose(8)) {
	case 0:
	case 1:
		keep(&last.xrcd, ASK(OPEN_XRCD, open_xrcd, 0, choose(2) ? -1 : fd, O_CREAT));
		break;
	case 2:
		keep(&last.srq, call(IB_USER_VERBS_CMD_CREATE_XSRQ, &srq, sizeof(srq),
				     sizeof(struct ib_uverbs_create_srq_resp)));
		break;
	case 3:
		keep(&last.qp, call(IB_USER_VERBS_CMD_OPEN_QP, &qp, sizeof(qp),
				    sizeof(struct ib_uverbs_create_qp_resp)));
		break;
	case 4:
		TELL(CLOSE_XRCD, close_xrcd, last.xrcd);
		break;
	default:
		create_xrc_qp();
	}
}

static __u32 mask_for(enum ibv_qp_state state)
{
	bool xrc = qp_type == IBV_QPT_XRC_SEND || qp_type == IBV_QPT_XRC_RECV;
	bool connected = xrc || qp_type <= IBV_QPT_UC, reliable = xrc || qp_type == IBV_QPT_RC;

	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
	if (state == IBV_QPS_RTR)
		return connected * (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
		       reliable * (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	if (state == IBV_QPS_RTS)
		return IBV_QP_SQ_PSN | reliable * (IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
						   IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
	return 0;
}

/* The QP connects to itself. */
static void modify(enum ibv_qp_state state, __u32 mask)
{
	struct ib_uverbs_modify_qp attr = {
		.dest = { .sgid_index = port_a.gid_index, .dlid = port_a.lid, .hop_limit = 1,
			  .is_global = 1, .port_num = 1 },
		.qp_handle = last.qp, .attr_mask = IBV_QP_STATE | mask, .dest_qp_num = qpn,
		.qp_access_flags = 7, .qp_state = state, .path_mtu = IBV_MTU_1024, .port_num = 1,
		.max_rd_atomic = 2, .max_dest_rd_atomic = 2, .timeout = 14, .retry_cnt = 1,
	};

	memcpy(attr.dest.dgid, &port_a.gid, sizeof(attr.dest.dgid));
	call(IB_USER_VERBS_CMD_MODIFY_QP, &attr, sizeof(attr), 0);
}

static void start_qp(void)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		modify(state, mask_for(state));
}

static void change_qp(void)
{
	modify(choose_from(IBV_QPS_SQD, IBV_QPS_RTS, IBV_QPS_RESET, IBV_QPS_ERR, choose(8)),
	       choose(2) << choose(21));
}

static void invoke_extended(int command, const void *body, size_t length, const void *driver,
			    size_t driver_length)
{
	struct ib_uverbs_attr attrs[] = {
		{ UVERBS_ATTR_WRITE_CMD, 8, .data = command | IB_USER_VERBS_CMD_FLAG_EXTENDED },
		{ UVERBS_ATTR_UHW_IN, driver_length },
		{ UVERBS_ATTR_CORE_IN, length, .data = (uintptr_t)body },
	};

	/* An input of up to eight bytes is part of its attribute. */
	memcpy(&attrs[1].data, driver, driver_length);
	invoke(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, attrs, ARRAY_SIZE(attrs));
}

static void limit_qp(void)
{
	struct tern_abi_modify_qp extras = { choose_from(0, 1, UINT32_MAX), choose(16) };
	struct ib_uverbs_ex_modify_qp command = {
		.base = { .qp_handle = last.qp, .attr_mask = IBV_QP_RATE_LIMIT },
		.rate_limit = choose_from(1000, 0, 1, UINT32_MAX),
	};

	distort(&command, sizeof(command));
	invoke_extended(IB_USER_VERBS_EX_CMD_MODIFY_QP, &command, sizeof(command), &extras,
			libtern * sizeof(extras));
}

static void moderate_cq(void)
{
	struct ib_uverbs_ex_modify_cq command = {
		last.cq, IBV_CQ_ATTR_MODERATE, { choose(4), choose_from(50, 0, UINT16_MAX) },
	};

	distort(&command, sizeof(command));
	invoke_extended(IB_USER_VERBS_EX_CMD_MODIFY_CQ, &command, sizeof(command), "", 0);
}

static void create_ah(void)
{
	struct ib_uverbs_create_ah ah = {
		.pd_handle = last.pd,
		.attr = { .grh.sgid_index = port_a.gid_index, .dlid = port_a.lid, .is_global = 1,
			  .port_num = 1 },
	};

	memcpy(ah.attr.grh.dgid, &port_a.gid, sizeof(ah.attr.grh.dgid));
	keep(&last.ah, call(IB_USER_VERBS_CMD_CREATE_AH, &ah, sizeof(ah),
			    sizeof(struct ib_uverbs_create_ah_resp)));
}

static void make(void)
{
	if (choose(2))
		keep(&last.srq, ASK(CREATE_SRQ, create_srq, 0, 0, last.pd, 4, 2));
	else
		keep(&last.mw, ASK(ALLOC_MW, alloc_mw, 0, last.pd, 1 + choose(2)));
}

static void resize_srq(void)
{
	struct {
		__u32 handle, mask, max_wr, limit;
		struct tern_rxe_resize_srq driver;
	} command = { last.srq, choose(4), 8, 2, { (uintptr_t)response } };
	bool was_sound = sound;

	distort(&command, offsetof(typeof(command), driver));
	sound = true;
	if (libtern)
		invoke_write(IB_USER_VERBS_CMD_MODIFY_SRQ, &command,
			     offsetof(typeof(command), driver));
	else
		call(IB_USER_VERBS_CMD_MODIFY_SRQ, &command, sizeof(command), 0);
	sound = was_sound;
}

static void use(void)
{
	switch (choose(12)) {
	case 0:
		resize_cq();
		break;
	case 1:
		TELL(REQ_NOTIFY_CQ, req_notify_cq, last.cq, choose(2));
		break;
	case 2:
		ASK(QUERY_QP, query_qp, 0, last.qp, ~0U);
		break;
	case 3:
		ASK(QUERY_SRQ, query_srq, 0, last.srq);
		break;
	case 4:
		ASK(QUERY_PORT, query_port, 0, 1);
		break;
	case 5:
		ASK(POST_SEND, post_send, 0, last.qp, .wqe_size = sizeof(struct ib_uverbs_send_wr));
		break;
	case 6:
		ASK(REREG_MR, rereg_mr, 0, last.mr, 1 + choose(7), (uintptr_t)memory + 100,
		    MEMORY / 8, (uintptr_t)memory + 100, last.pd, choose_rights());
		break;
	case 7:
		TELL(ATTACH_MCAST, attach_mcast, { 0xff, 0x0e, [15] = choose(2) }, last.qp, 0xc001);
		break;
	case 8:
		TELL(DETACH_MCAST, detach_mcast, { 0xff, 0x0e, [15] = choose(2) }, last.qp, 0xc001);
		break;
	case 9:
		ASK(POLL_CQ, poll_cq, 0, last.cq, 1);
		break;
	default:
		resize_srq();
	}
}

static void destroy(void)
{
	switch (choose(7)) {
	case 0:
		TELL(DEALLOC_PD, dealloc_pd, last.pd);
		break;
	case 1:
		TELL(DEREG_MR, dereg_mr, last.mr);
		break;
	case 2:
		TELL(DEALLOC_MW, dealloc_mw, last.mw);
		break;
	case 3:
		TELL(DESTROY_AH, destroy_ah, last.ah);
		break;
	case 4:
		ASK(DESTROY_CQ, destroy_cq, 0, last.cq);
		break;
	case 5:
		ASK(DESTROY_SRQ, destroy_srq, 0, last.srq);
		break;
	default:
		ASK(DESTROY_QP, destroy_qp, 0, last.qp);
	}
}

static void ring_doorbell(void)
{
	struct ib_uverbs_attr qp = { TERN_ATTR_DOORBELL_QP, .data = last.qp };

	invoke(UVERBS_OBJECT_QP,
	       choose_from(TERN_METHOD_QP_SEND_DOORBELL, TERN_METHOD_QP_RECV_DOORBELL), &qp, 1);
}

static void offer_doorbell(void)
{
	struct ib_uverbs_attr name = { TERN_ATTR_DOORBELL_FILE, 4, .data = (uintptr_t)response };

	invoke(UVERBS_OBJECT_DEVICE, TERN_METHOD_DEVICE_OFFER_DOORBELL, &name, 1);
}

static void read_clock(void)
{
	struct ib_uverbs_attr time = { TERN_ATTR_READ_CLOCK_TIME, 8, .data = (uintptr_t)response };

	invoke(UVERBS_OBJECT_DEVICE, TERN_METHOD_DEVICE_READ_CLOCK, &time, 1);
}

static void report_refusal(void)
{
	struct tern_abi_refusal refusal = { { choose(100) }, 0x300 + choose(9), EINVAL, 1 };
	struct ib_uverbs_attr attrs[] = {
		{ TERN_ATTR_REFUSAL_QP, .data = last.qp },
		{ TERN_ATTR_REFUSAL, sizeof(refusal), .data = (uintptr_t)&refusal },
	};

	distort(&refusal, sizeof(refusal));
	invoke(UVERBS_OBJECT_DEVICE, TERN_METHOD_DEVICE_REPORT_REFUSAL, attrs, ARRAY_SIZE(attrs));
}

static void read_reason(void)
{
	struct ib_uverbs_attr attrs[] = {
		{ TERN_ATTR_REASON_AFTER, 8, .data = choose(2) },
		{ TERN_ATTR_REASON_RECORD, sizeof(struct tern_why_record),
		  .data = (uintptr_t)response },
	};

	invoke(UVERBS_OBJECT_DEVICE, TERN_METHOD_DEVICE_NEXT_REASON, attrs, ARRAY_SIZE(attrs));
}

static void advise(void)
{
	struct ib_uverbs_sge sge = { (uintptr_t)memory, MEMORY / 8, lkey };
	struct ib_uverbs_attr attrs[] = {
		{ UVERBS_ATTR_ADVISE_MR_PD_HANDLE, .data = last.pd },
		{ UVERBS_ATTR_ADVISE_MR_ADVICE, 8, .data = choose(3) },
		{ UVERBS_ATTR_ADVISE_MR_FLAGS, 4, .data = choose(2) },
		{ UVERBS_ATTR_ADVISE_MR_SGE_LIST, sizeof(sge), .data = (uintptr_t)&sge },
	};

	distort(&sge, sizeof(sge));
	invoke(UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR, attrs, ARRAY_SIZE(attrs));
}

/* Only the last attribute can have a sound address, so the others have none. */
static void query_efa_mr(void)
{
	struct ib_uverbs_attr attrs[] = {
		{ TERN_EFA_ATTR_MR, .data = last.mr },
		{ TERN_EFA_ATTR_RECV_ID, 2 },
		{ TERN_EFA_ATTR_READ_ID, 2 },
		{ TERN_EFA_ATTR_WRITE_ID, 2 },
		{ TERN_EFA_ATTR_VALID_IDS, 2, .data = (uintptr_t)response },
	};

	invoke(UVERBS_OBJECT_MR, TERN_EFA_METHOD_QUERY_MR, attrs, ARRAY_SIZE(attrs));
}

/*
 * Calls a method with sound attributes, since several are pointers that the kernel writes through.
 * The caller distorts their values. A method that creates an object has it as its first attribute.
 */
static bool invoke_soundly(__u16 object, __u16 method, const struct ib_uverbs_attr *attrs,
			   __u16 count, __u32 *handle)
{
	union {
		struct ib_uverbs_ioctl_hdr header;
		__u8 bytes[256];
	} whole = { .header = { sizeof(whole.header) + count * sizeof(*attrs), object, method,
				count } };

	whole.header.driver_id = iwarp ? RDMA_DRIVER_SIW : RDMA_DRIVER_RXE;
	memcpy(whole.header.attrs, attrs, count * sizeof(*attrs));
	if (ioctl(fd, RDMA_VERBS_IOCTL, &whole))
		return false;
	*handle = whole.header.attrs[0].data;
	return true;
}

static void alloc_dm(void)
{
	struct ib_uverbs_attr attrs[] = {
		{ UVERBS_ATTR_ALLOC_DM_HANDLE },
		{ UVERBS_ATTR_ALLOC_DM_LENGTH, 8, .data = choose_from(4 * KIB, 4, 200 * KIB) },
		{ UVERBS_ATTR_ALLOC_DM_ALIGNMENT, 4, .data = choose(14) },
	};

	distort(&attrs[1].data, sizeof(attrs[1].data));
	invoke_soundly(UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC, attrs, ARRAY_SIZE(attrs),
		       &last.dm);
}

static void reg_dm_mr(void)
{
	__u64 values[] = { 0, 4, choose_rights() | IBV_ACCESS_ZERO_BASED };

	distort(values, sizeof(values));
	invoke_soundly(UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG, (struct ib_uverbs_attr[]){
		{ UVERBS_ATTR_REG_DM_MR_HANDLE },
		{ UVERBS_ATTR_REG_DM_MR_PD_HANDLE, .data = last.pd },
		{ UVERBS_ATTR_REG_DM_MR_DM_HANDLE, .data = last.dm },
		{ UVERBS_ATTR_REG_DM_MR_OFFSET, 8, .data = values[0] },
		{ UVERBS_ATTR_REG_DM_MR_LENGTH, 8, .data = values[1] },
		{ UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS, 8, .data = values[2] },
		{ UVERBS_ATTR_REG_DM_MR_RESP_LKEY, 4, .data = (uintptr_t)&lkey },
		{ UVERBS_ATTR_REG_DM_MR_RESP_RKEY, 4, .data = (uintptr_t)response },
	}, 8, &last.mr);
}

static void reg_null_mr(void)
{
	struct ib_uverbs_reg_mr mr = { .pd_handle = last.pd, .access_flags = choose(3) };
	struct tern_abi_reg_mr driver = { TERN_ABI_MR_NULL };

	if (!call_with(IB_USER_VERBS_CMD_REG_MR, &mr, sizeof(mr), &driver, sizeof(driver),
		       sizeof(struct ib_uverbs_reg_mr_resp)))
		return;
	last.mr = response[0];
	lkey = response[1];
}

/* The fuzzer's kernel exports no dma-buf, so the file is of some other kind. */
static void reg_dmabuf_mr(void)
{
	__u64 values[] = { 0, MEMORY, 0, choose_from(fd, 0, -1U), choose_rights() };

	distort(values, sizeof(values));
	invoke_soundly(UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR, (struct ib_uverbs_attr[]){
		{ UVERBS_ATTR_REG_DMABUF_MR_HANDLE },
		{ UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE, .data = last.pd },
		{ UVERBS_ATTR_REG_DMABUF_MR_OFFSET, 8, .data = values[0] },
		{ UVERBS_ATTR_REG_DMABUF_MR_LENGTH, 8, .data = values[1] },
		{ UVERBS_ATTR_REG_DMABUF_MR_IOVA, 8, .data = values[2] },
		{ UVERBS_ATTR_REG_DMABUF_MR_FD, 4, .data = values[3] },
		{ UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS, 4, .data = values[4] },
		{ UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY, 4, .data = (uintptr_t)&lkey },
		{ UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY, 4, .data = (uintptr_t)response },
	}, 9, &last.mr);
}

static void use_rarer_memory(void)
{
	struct ib_uverbs_attr query[] = {
		{ TERN_ATTR_QUERY_DM, .data = last.dm },
		{ TERN_ATTR_QUERY_DM_RESPONSE, sizeof(struct tern_abi_dm),
		  .data = (uintptr_t)response },
	};
	struct ib_uverbs_attr dm = { UVERBS_ATTR_FREE_DM_HANDLE, .data = last.dm };

	switch (choose(6)) {
	case 0:
		alloc_dm();
		break;
	case 1:
		reg_dm_mr();
		break;
	case 2:
		invoke(UVERBS_OBJECT_DM, TERN_METHOD_DM_QUERY, query, ARRAY_SIZE(query));
		break;
	case 3:
		invoke(UVERBS_OBJECT_DM, UVERBS_METHOD_DM_FREE, &dm, 1);
		break;
	case 4:
		reg_dmabuf_mr();
		break;
	default:
		reg_null_mr();
	}
}

/* A context's offsets start at this page. */
static void map(void)
{
	struct {
		__u32 page;
		__u8 pages, rights, private;
	} how = { 0x100 + choose(8), 1, PROT_READ | PROT_WRITE };
	size_t length;
	__u8 *start;

	distort(&how, sizeof(how));
	length = how.pages * 4 * KIB;
	start = mmap(NULL, length, how.rights, how.private ? MAP_PRIVATE : MAP_SHARED, fd,
		     how.page * 4ULL * KIB);
	if (start == MAP_FAILED)
		return;
	if (how.rights & PROT_WRITE)
		start[choose(4) * 128] = choose(4);
	check_eq(munmap(start, length), 0);
}

static void play(void)
{
	static void (*const moves[])(void) = {
		alloc_pd, reg_mr, create_cq, create_qp, create_ah, make, start_qp, change_qp,
		change_qp, use, use, use, destroy, ring_doorbell, read_clock, advise, map,
		use_rarer_memory, limit_qp, moderate_cq, use_xrc, use_xrc, query_efa_mr,
		report_refusal, read_reason, offer_doorbell,
	};
	struct tern_abi_hello hello = { TERN_ABI_MAGIC, TERN_ABI_VERSION };
	char path[sizeof("/dev/infiniband/") + IBV_SYSFS_NAME_MAX];

	snprintf(path, sizeof(path), "/dev/infiniband/%s", port_a.device->dev_name);
	fd = open(path, O_RDWR);
	check(fd >= 0);
	memset(&last, 0, sizeof(last));
	sound = true;
	libtern = !efa && choose(2);
	check(call_with(IB_USER_VERBS_CMD_GET_CONTEXT, &(struct ib_uverbs_get_context){},
			sizeof(struct ib_uverbs_get_context), &hello, libtern * sizeof(hello),
			sizeof(struct ib_uverbs_get_context_resp)));
	check_eq(close(response[0]), 0);
	alloc_pd();
	create_cq();
	create_qp();

	sound = false;
	while (more_input())
		moves[choose(ARRAY_SIZE(moves))]();
	check_eq(close(fd), 0);
}

CASE(any)
{
	efa = port_a.device->transport_type == IBV_TRANSPORT_UNSPECIFIED;
	memory = mmap(NULL, MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(memory != MAP_FAILED);
	fuzz(play);
}
