/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The values of a {place:name} in a reason's sentence: the members, verbs and objects of libibverbs
 * that a refusal can be about. The comment is the text that is printed. New names go at the end.
 */
#ifndef _UAPI_TERN_REASONS_NAMES_H
#define _UAPI_TERN_REASONS_NAMES_H

enum tern_name {
	TERN_NAME_QP_TYPE,		/* qp_type */
	TERN_NAME_SEND_CQ,		/* send_cq */
	TERN_NAME_RECV_CQ,		/* recv_cq */
	TERN_NAME_SRQ,			/* srq */
	TERN_NAME_MAX_SEND_WR,		/* cap.max_send_wr */
	TERN_NAME_MAX_RECV_WR,		/* cap.max_recv_wr */
	TERN_NAME_MAX_SEND_SGE,		/* cap.max_send_sge */
	TERN_NAME_MAX_RECV_SGE,		/* cap.max_recv_sge */
	TERN_NAME_MAX_INLINE_DATA,	/* cap.max_inline_data */
	TERN_NAME_CREATE_FLAGS,		/* create_flags */
	TERN_NAME_SEND_OPS_FLAGS,	/* send_ops_flags */
	TERN_NAME_SERVICE_LEVEL,	/* sl */
	TERN_NAME_PORT_NUM,		/* port_num */
	TERN_NAME_AH_PORT_NUM,		/* ah_attr.port_num */
	TERN_NAME_QP_STATE,		/* qp_state */
	TERN_NAME_CUR_QP_STATE,		/* cur_qp_state */
	TERN_NAME_CQE,			/* cqe */
	TERN_NAME_COMP_VECTOR,		/* comp_vector */
	TERN_NAME_CQ_FLAGS,		/* the CQ's flags */
	TERN_NAME_WC_FLAGS,		/* wc_flags */
	TERN_NAME_SRQ_TYPE,		/* srq_type */
	TERN_NAME_SRQ_MAX_WR,		/* the SRQ's max_wr */
	TERN_NAME_SRQ_MAX_SGE,		/* the SRQ's max_sge */
	TERN_NAME_PD,			/* pd */
	TERN_NAME_CQ,			/* cq */
	TERN_NAME_XRCD,			/* xrcd */
	TERN_NAME_TD,			/* td */
	TERN_NAME_PARENT_DOMAIN,	/* parent_domain */
	TERN_NAME_MW,			/* mw */
	TERN_NAME_MW_TYPE,		/* the window's type */
	TERN_NAME_MR_TYPE,		/* the region's type */
	TERN_NAME_MAX_NUM_SG,		/* max_num_sg */
	TERN_NAME_NUM_SGE,		/* num_sge */
	TERN_NAME_ADVICE,		/* advice */
	TERN_NAME_FLAGS,		/* flags */
	TERN_NAME_DM_LENGTH,		/* the device memory's length */
	TERN_NAME_LOG_ALIGN_REQ,	/* log_align_req */
	TERN_NAME_COMP_MASK,		/* comp_mask */
	TERN_NAME_ATTR_MASK,		/* attr_mask */
	TERN_NAME_WQ_TYPE,		/* wq_type */
	TERN_NAME_WQ_STATE,		/* wq_state */
	TERN_NAME_CURR_WQ_STATE,	/* curr_wq_state */
	TERN_NAME_RWQ_IND_TBL,		/* rwq_ind_tbl */
	TERN_NAME_LOG_IND_TBL_SIZE,	/* log_ind_tbl_size */
	TERN_NAME_RX_HASH_FUNCTION,	/* rx_hash_function */
	TERN_NAME_RX_HASH_KEY,		/* rx_hash_key */
	TERN_NAME_RX_HASH_KEY_LEN,	/* rx_hash_key_len */
	TERN_NAME_FLOW_PORT,		/* the rule's port */
	TERN_NAME_NUM_OF_SPECS,		/* num_of_specs */
	TERN_NAME_PROVIDER_FLAGS,	/* the provider's part of the command */
	TERN_NAME_CQ_RINGS,		/* the provider's number of rings for a CQ */
	TERN_NAME_CQ_ENTRY_SIZE,	/* the provider's size of a completion */
	TERN_NAME_QP_NUMBERS,		/* QP numbers of the device */
	TERN_NAME_KEYS,			/* memory keys of the device */
	TERN_NAME_AH_NUMBERS,		/* address handle numbers of the PD */
	TERN_NAME_XRC,			/* XRC */
	TERN_NAME_IMPORT_DEVICE,	/* ibv_import_device() */
	TERN_NAME_ALLOC_DM,		/* ibv_alloc_dm() */
	TERN_NAME_ADVISE_MR,		/* ibv_advise_mr() */
	TERN_NAME_CREATE_AH,		/* ibv_create_ah() */
	TERN_NAME_MULTICAST,		/* multicast */
	TERN_NAME_RAW_OBJECTS,		/* flow rules, work queues or indirection tables */
	TERN_NAME_THE_PD,		/* the PD */
	TERN_NAME_THE_CQ,		/* the CQ */
	TERN_NAME_THE_SRQ,		/* the SRQ */
	TERN_NAME_THE_QP,		/* the QP */
	TERN_NAME_THE_TD,		/* the thread domain */
	TERN_NAME_THE_DM,		/* the device memory */
	TERN_NAME_THE_XRCD,		/* the XRC domain */
	TERN_NAME_THE_WQ,		/* the work queue */
	TERN_NAME_THE_TABLE,		/* the indirection table */
	TERN_NAME_PD_USERS,		/* its address handles, windows, SRQs and work queues */
	TERN_NAME_CQ_USERS,		/* the XRC SRQs and work queues that complete on it */
	TERN_NAME_QP_USERS,		/* its flow rules, and detach it from multicast groups */
	TERN_NAME_QPS,			/* its QPs */
	TERN_NAME_XRCD_USERS,		/* its SRQs and receive QPs */
	TERN_NAME_QUEUES,		/* its queues */
	TERN_NAME_PARENT_DOMAINS,	/* its parent domains */
	TERN_NAME_REGIONS,		/* its regions */
	TERN_NAME_TABLES,		/* the indirection tables that hold it */
	TERN_NR_NAMES
};

#endif /* _UAPI_TERN_REASONS_NAMES_H */
