// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: ucp_rma put|get|atomics|fence
 * Each of two ranks works on the other's memory through UCP, which is UCX's high-level interface.
 */
#include <string.h>
#include <ucp/api/ucp.h>

#include "job.h"

#define WORDS 131072
#define ROUNDS 50

/* The sizes reach from an inline request to a transfer that UCP cuts into many. */
static const size_t counts[] = { 1, 4, 100, 1001, 20000, WORDS };
#define SIZES (sizeof(counts) / sizeof(*counts))

static const ucp_request_param_t plainly;
static u64 exposed[WORDS], local[WORDS], remote;
static ucp_worker_h worker;
static ucp_rkey_h rkey;
static ucp_ep_h peer;

static void finish(ucs_status_ptr_t request)
{
	REQUIRE(!UCS_PTR_IS_ERR(request));
	if (!request)
		return;
	while (ucp_request_check_status(request) == UCS_INPROGRESS)
		ucp_worker_progress(worker);
	REQUIRE(ucp_request_check_status(request) == UCS_OK);
	ucp_request_free(request);
}

/* Waits until both ranks' operations have taken effect. The peer may need this worker meanwhile. */
static void settle(void)
{
	MPI_Request barrier;
	int done = 0;

	finish(ucp_worker_flush_nbx(worker, &plainly));
	MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
	while (!done) {
		ucp_worker_progress(worker);
		MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
	}
}

static void check_put(void)
{
	fill_words(local, WORDS, rank);
	for (size_t i = 0; i < SIZES; i++) {
		memset(exposed, 0, sizeof(exposed));
		settle();
		finish(ucp_put_nbx(peer, local, counts[i] * 8, remote, rkey, &plainly));
		settle();
		require_words(exposed, counts[i], !rank);
		REQUIRE(counts[i] == WORDS || !exposed[counts[i]]);
	}
}

static void check_get(void)
{
	fill_words(exposed, WORDS, rank);
	settle();
	for (size_t i = 0; i < SIZES; i++) {
		memset(local, 0, sizeof(local));
		finish(ucp_get_nbx(peer, local, counts[i] * 8, remote, rkey, &plainly));
		require_words(local, counts[i], !rank);
		REQUIRE(counts[i] == WORDS || !local[counts[i]]);
	}
}

/* Returns what the peer's first word was before. Only compare-and-swap has a @replacement. */
static u64 fetch_and(ucp_atomic_op_t operation, u64 operand, u64 replacement)
{
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
		.datatype = ucp_dt_make_contig(8),
		.reply_buffer = &replacement,
	};

	finish(ucp_atomic_op_nbx(peer, operation, &operand, 1, remote, rkey, &param));
	return replacement;
}

static void check_atomics(void)
{
	u64 word = word_of(rank, 0);

	for (u64 i = 0; i < ROUNDS; i++)
		REQUIRE(fetch_and(UCP_ATOMIC_OP_ADD, 3, 0) == 3 * i);
	REQUIRE(fetch_and(UCP_ATOMIC_OP_CSWAP, 1, 2) == 3 * ROUNDS);
	REQUIRE(fetch_and(UCP_ATOMIC_OP_CSWAP, 3 * ROUNDS, 0x0f) == 3 * ROUNDS);
	REQUIRE(fetch_and(UCP_ATOMIC_OP_OR, 0x3c, 0) == 0x0f);
	REQUIRE(fetch_and(UCP_ATOMIC_OP_AND, 0xf5, 0) == 0x3f);
	REQUIRE(fetch_and(UCP_ATOMIC_OP_XOR, 0xff, 0) == 0x35);
	REQUIRE(fetch_and(UCP_ATOMIC_OP_SWAP, word, 0) == 0xca);
	settle();
	require_words(exposed, 1, !rank);
}

/* A get that follows a fence must see the put that came before the fence. */
static void check_fence(void)
{
	static u64 fetched[WORDS];
	ucs_status_ptr_t put;

	fill_words(local, WORDS, rank);
	put = ucp_put_nbx(peer, local, sizeof(local), remote, rkey, &plainly);
	REQUIRE(ucp_worker_fence(worker) == UCS_OK);
	finish(ucp_get_nbx(peer, fetched, sizeof(fetched), remote, rkey, &plainly));
	finish(put);
	require_words(fetched, WORDS, rank);
}

static void connect_to_peer(ucp_context_h context, ucp_mem_h memory)
{
	ucp_ep_params_t params = { .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS };
	u64 start = (uintptr_t)exposed;
	ucp_address_t *address;
	size_t length;
	void *key;

	REQUIRE(ucp_worker_get_address(worker, &address, &length) == UCS_OK);
	params.address = trade(address, length);
	ucp_worker_release_address(worker, address);
	REQUIRE(ucp_ep_create(worker, &params, &peer) == UCS_OK);
	settle();

	REQUIRE(ucp_rkey_pack(context, memory, &key, &length) == UCS_OK);
	REQUIRE(ucp_ep_rkey_unpack(peer, trade(key, length), &rkey) == UCS_OK);
	ucp_rkey_buffer_release(key);
	remote = *(u64 *)trade(&start, sizeof(start));
}

int main(int argc, char **argv)
{
	ucp_params_t features = {
		.field_mask = UCP_PARAM_FIELD_FEATURES,
		.features = UCP_FEATURE_RMA | UCP_FEATURE_AMO64,
	};
	ucp_mem_map_params_t region = {
		.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
		.address = exposed,
		.length = sizeof(exposed),
	};
	ucp_worker_params_t defaults = {};
	ucp_context_h context;
	ucp_mem_h memory;

	job_start();
	REQUIRE(argc == 2);
	REQUIRE(ucp_init(&features, NULL, &context) == UCS_OK);
	REQUIRE(ucp_worker_create(context, &defaults, &worker) == UCS_OK);
	REQUIRE(ucp_mem_map(context, &region, &memory) == UCS_OK);
	connect_to_peer(context, memory);

	if (!strcmp(argv[1], "put")) {
		check_put();
	} else if (!strcmp(argv[1], "get")) {
		check_get();
	} else if (!strcmp(argv[1], "atomics")) {
		check_atomics();
	} else {
		REQUIRE(!strcmp(argv[1], "fence"));
		check_fence();
	}
	settle();

	ucp_rkey_destroy(rkey);
	finish(ucp_ep_close_nbx(peer, &plainly));
	settle();
	REQUIRE(ucp_mem_unmap(context, memory) == UCS_OK);
	ucp_worker_destroy(worker);
	ucp_cleanup(context);
	return MPI_Finalize();
}
