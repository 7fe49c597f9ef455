// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each of two ranks does atomics on a word of the other's through UCT, which is UCX's low-level
 * interface. Unlike UCP, it leaves them to the device.
 */
#include <string.h>
#include <uct/api/uct.h>

#include "job.h"

#define ROUNDS 50

static u64 exposed, remote;
static uct_rkey_bundle_t key;
static uct_worker_h worker;
static uct_ep_h peer;

static uct_component_h find_ib_component(void)
{
	uct_component_attr_t attr = { .field_mask = UCT_COMPONENT_ATTR_FIELD_NAME };
	uct_component_h *components;
	unsigned int count;

	REQUIRE(uct_query_components(&components, &count) == UCS_OK);
	for (unsigned int i = 0; i < count; i++)
		if (uct_component_query(components[i], &attr) == UCS_OK && !strcmp(attr.name, "ib"))
			return components[i];
	return NULL;
}

static uct_iface_h open_rc(uct_md_h domain, const char *device)
{
	char port[UCT_DEVICE_NAME_MAX];
	uct_iface_params_t params = {
		.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE,
		.open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
		.mode.device = { .tl_name = "rc_verbs", .dev_name = port },
	};
	uct_iface_config_t *config;
	uct_iface_h iface;

	snprintf(port, sizeof(port), "%s:1", device);
	REQUIRE(uct_md_iface_config_read(domain, "rc_verbs", NULL, NULL, &config) == UCS_OK);
	REQUIRE(uct_iface_open(domain, worker, &params, config, &iface) == UCS_OK);
	uct_iface_progress_enable(iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
	return iface;
}

static void connect_to_peer(uct_component_h ib, uct_md_h domain, uct_iface_h iface)
{
	uct_ep_params_t params = { .field_mask = UCT_EP_PARAM_FIELD_IFACE, .iface = iface };
	u64 start = (uintptr_t)&exposed;
	void *device, *endpoint;
	char mine[256] = {};
	uct_mem_h memory;

	REQUIRE(uct_ep_create(&params, &peer) == UCS_OK);
	REQUIRE(uct_iface_get_device_address(iface, (uct_device_addr_t *)mine) == UCS_OK);
	device = trade(mine, sizeof(mine));
	REQUIRE(uct_ep_get_address(peer, (uct_ep_addr_t *)mine) == UCS_OK);
	endpoint = trade(mine, sizeof(mine));
	REQUIRE(uct_ep_connect_to_ep(peer, device, endpoint) == UCS_OK);

	REQUIRE(uct_md_mem_reg(domain, &exposed, 8, UCT_MD_MEM_ACCESS_ALL, &memory) == UCS_OK);
	REQUIRE(uct_md_mkey_pack(domain, memory, mine) == UCS_OK);
	REQUIRE(uct_rkey_unpack(ib, trade(mine, sizeof(mine)), &key) == UCS_OK);
	remote = *(u64 *)trade(&start, sizeof(start));
}

static void ignore_completion(uct_completion_t *completion)
{
	(void)completion;
}

/* Returns what the peer's word was before. Only compare-and-swap has a value to @compare. */
static u64 fetch_and(uct_atomic_op_t operation, u64 value, u64 compare)
{
	uct_completion_t done = { .func = ignore_completion, .count = 1, .status = UCS_OK };
	ucs_status_t status;
	u64 before;

	if (operation == UCT_ATOMIC_OP_CSWAP)
		status = uct_ep_atomic_cswap64(peer, compare, value, remote, key.rkey, &before,
					       &done);
	else
		status = uct_ep_atomic64_fetch(peer, operation, value, &before, remote, key.rkey,
					       &done);
	REQUIRE(status == UCS_INPROGRESS);
	while (done.count)
		uct_worker_progress(worker);
	REQUIRE(done.status == UCS_OK);
	return before;
}

int main(void)
{
	const char *device = getenv("RDMA_DEVICE");
	ucs_async_context_t *async;
	uct_md_config_t *config;
	uct_component_h ib;
	uct_md_h domain;

	job_start();
	ib = find_ib_component();
	REQUIRE(ib && device);
	REQUIRE(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &async) == UCS_OK);
	REQUIRE(uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &worker) == UCS_OK);
	REQUIRE(uct_md_config_read(ib, NULL, NULL, &config) == UCS_OK);
	REQUIRE(uct_md_open(ib, device, config, &domain) == UCS_OK);
	connect_to_peer(ib, domain, open_rc(domain, device));

	REQUIRE(uct_ep_atomic64_post(peer, UCT_ATOMIC_OP_ADD, 3, remote, key.rkey) == UCS_OK);
	for (u64 i = 1; i < ROUNDS; i++)
		REQUIRE(fetch_and(UCT_ATOMIC_OP_ADD, 3, 0) == 3 * i);
	REQUIRE(fetch_and(UCT_ATOMIC_OP_CSWAP, 2, 1) == 3 * ROUNDS);
	REQUIRE(fetch_and(UCT_ATOMIC_OP_CSWAP, word_of(rank, 0), 3 * ROUNDS) == 3 * ROUNDS);
	MPI_Barrier(MPI_COMM_WORLD);
	require_words(&exposed, 1, !rank);
	return MPI_Finalize();
}
