// SPDX-License-Identifier: GPL-2.0-only
/* The records behind "ternctl why": what they say, how many are kept, and who sees them. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tern_reasons/memory.h>
#include <tern_reasons/queue.h>

#include "system.h"
#include "why.h"
#include "work.h"

#define RECORDS_PER_KIND 32
#define MAX_LOGS 256
#define MAX_LOGS_PER_CREATOR 32

/* Each timeout above 31 is a different mistake. */
static void refuse_timeout(struct side *s, __u8 timeout)
{
	check_eq(ibv_modify_qp(s->qp, &(struct ibv_qp_attr){ .timeout = timeout }, IBV_QP_TIMEOUT),
		 EINVAL);
}

static int count_lines(const char *command)
{
	FILE *output = popen(command, "r");
	int lines = 0, c;

	check(output);
	while ((c = fgetc(output)) != EOF)
		lines += c == '\n';
	pclose(output);
	return lines;
}

CASE(a_transition_names_what_is_missing_or_surplus)
{
	struct pair *p = create_pair();
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };

	check_eq(try_step(p, &p->a, IBV_QPS_RTS, 0), EINVAL);
	step(p, &p->a, IBV_QPS_INIT);
	check_eq(ibv_modify_qp(p->a.qp, &attr, IBV_QP_STATE | IBV_QP_QKEY | IBV_QP_SQ_PSN), EINVAL);
	check_eq(try_step(p, &p->a, IBV_QPS_RTR, IBV_QP_PATH_MTU), EINVAL);
	step(p, &p->a, IBV_QPS_RTR);
	check_eq(try_step(p, &p->a, IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_SQ_PSN),
		 EINVAL);

	expect_why("this RC QP cannot go from RESET to RTS");
	expect_why("from INIT to INIT does not take IBV_QP_QKEY and IBV_QP_SQ_PSN on this RC QP");
	expect_why(" QP %u of verbs-cases*%d*: a verb failed with EINVAL: %s", p->a.qp->qp_num,
		   getpid(), "the RTR transition lacks IBV_QP_PATH_MTU");
	expect_why("the RTS transition lacks IBV_QP_TIMEOUT, IBV_QP_RETRY_CNT and IBV_QP_SQ_PSN");
}

/* Posts a SEND whose second SGE is @bad, and a SEND behind it that is flushed. */
static void send_with(struct pair *p, struct ibv_sge bad, __u32 reason)
{
	struct work w[2];

	prepare(p, &w[0], SEND, 0, 8);
	prepare(p, &w[1], SEND, 8, 8);
	w[0].sge[w[0].wr.num_sge++] = bad;
	check_eq(try_post(p, w, 2), 0);
	check_eq(expect_completion(p->a.send_cq, w[0].wr.wr_id, IBV_WC_LOC_PROT_ERR).vendor_err,
		 reason);
	check_eq(expect_completion(p->a.send_cq, w[1].wr.wr_id, IBV_WC_WR_FLUSH_ERR).vendor_err,
		 TERN_REASON_SEND_REQUEST_FAILED);
	pair_reconnect(p);
}

CASE(each_fault_of_a_key_has_its_sentence)
{
	struct pair *p = open_pair(.memory = 8 * KIB);
	__u32 foreign = register_memory(&p->a, ibv_alloc_pd(p->a.context), ALL_RIGHTS)->lkey;
	__u32 key = p->a.mr->lkey, unknown = key ^ 0x55555500;
	__u64 start = (uintptr_t)p->a.memory;

	send_with(p, (struct ibv_sge){ start, 8, unknown }, TERN_REASON_KEY_UNKNOWN);
	send_with(p, (struct ibv_sge){ start, 8, key ^ 1 }, TERN_REASON_KEY_STALE);
	send_with(p, (struct ibv_sge){ start, 8, foreign }, TERN_REASON_KEY_OF_OTHER_PD);
	send_with(p, (struct ibv_sge){ start + 4192, 4096, key }, TERN_REASON_PAST_END);
	send_with(p, (struct ibv_sge){ start - 1, 8, key }, TERN_REASON_BEFORE_START);
	send_with(p, (struct ibv_sge){ 0, 8, key }, TERN_REASON_OUTSIDE);
	send_with(p, (struct ibv_sge){ -4, 8, key }, TERN_REASON_ADDRESS_WRAPS);

	expect_why("SGE 1 has key %#x, which belongs to no region or window; *", unknown);
	expect_why("SGE 1 has key %#x, whose last byte is wrong * now %#x", key ^ 1, key);
	expect_why("SGE 1 has key %#x, which belongs to another protection domain", foreign);
	expect_why("SEND with wr_id 0x* failed with \"local protection error\" %s %s %#x",
		   "(vendor_err 0x105):", "SGE 1 of 4,096 bytes ends 96 bytes past region", key);
	expect_why("SGE 1 at address %#llx starts 1 byte before region %#x", start - 1, key);
	expect_why("SGE 1 at address 0x0 lies outside key %#x, which covers 8,192 bytes at %#llx",
		   key, start);
	expect_why("SGE 1 of 8 bytes at address 0xfffffffffffffffc wraps around to address 0");
	expect_why("the QP failed: its send request with wr_id 0x* failed with \"local prot*\"");
	expect_why("a request was flushed, 7 times: * ERR state * SEND_REQUEST_FAILED");
}

CASE(the_key_of_another_user_is_unknown)
{
	struct pair *p = open_pair();
	__u32 *key = mmap(NULL, sizeof(*key), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			  -1, 0);
	pid_t child = fork();

	/* A PD belongs to the real user who allocates it. It lasts as long as the context. */
	if (!child) {
		check_eq(setresuid(1, -1, -1), 0);
		*key = register_memory(&p->a, ibv_alloc_pd(p->a.context), ALL_RIGHTS)->lkey;
		_exit(0);
	}
	await_child(child);
	send_with(p, (struct ibv_sge){ (uintptr_t)p->a.memory, 8, *key }, TERN_REASON_KEY_UNKNOWN);
}

static void bind_window(struct pair *p, struct ibv_mw *mw, struct ibv_mr *mr, __u64 length,
			unsigned int rights)
{
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_BIND_MW,
		.bind_mw.mw = mw,
		.bind_mw.rkey = ibv_inc_rkey(mw->rkey),
		.bind_mw.bind_info = { mr, (uintptr_t)mr->addr, length, rights },
	};

	check_eq(ibv_post_send(p->a.qp, &wr, &bad), 0);
}

static void expect_local_failure(struct pair *p, __u32 reason)
{
	check_eq(expect_completion(p->a.send_cq, 0, IBV_WC_MW_BIND_ERR).vendor_err, reason);
	pair_reconnect(p);
}

CASE(binds_and_invalidations_have_their_sentences)
{
	struct pair *p = open_pair();
	struct ibv_mr *mr = register_memory(&p->a, p->a.pd, ALL_RIGHTS | IBV_ACCESS_MW_BIND);
	struct ibv_mr *plain = register_memory(&p->a, p->a.pd, 0);
	struct ibv_mw *mw = ibv_alloc_mw(p->a.pd, IBV_MW_TYPE_2);
	struct ibv_send_wr *bad, invalidate = { .opcode = IBV_WR_LOCAL_INV };

	bind_window(p, mw, plain, 8, IBV_ACCESS_REMOTE_WRITE);
	expect_local_failure(p, TERN_REASON_KEY_LACKS_RIGHTS);
	bind_window(p, mw, mr, mr->length + 2, IBV_ACCESS_REMOTE_READ);
	expect_local_failure(p, TERN_REASON_PAST_END);
	bind_window(p, mw, mr, 0, IBV_ACCESS_REMOTE_READ);
	expect_local_failure(p, TERN_REASON_BIND_EMPTY);
	bind_window(p, mw, mr, 8, IBV_ACCESS_REMOTE_READ);
	bind_window(p, mw, mr, 8, IBV_ACCESS_REMOTE_READ);
	expect_local_failure(p, TERN_REASON_BIND_STILL_VALID);
	invalidate.invalidate_rkey = mr->rkey;
	check_eq(ibv_post_send(p->a.qp, &invalidate, &bad), 0);
	expect_local_failure(p, TERN_REASON_KEY_NOT_INVALIDATABLE);

	expect_why("the bind needs IBV_ACCESS_LOCAL_WRITE and IBV_ACCESS_MW_BIND, %s %#x lacks",
		   "which region", plain->lkey);
	expect_why("the bind of * bytes ends 2 bytes past region %#x", mr->lkey);
}

CASE(healthy_traffic_leaves_none)
{
	struct pair *p = open_pair(.memory = MIXED_MEMORY);

	clear_why();
	run_mixed(p, 3);
	pair_close(p);
	check_eq(count_lines("ternctl why"), 0);
}

CASE(a_flood_keeps_the_newest_and_spares_other_kinds)
{
	struct pair *p = open_pair();

	clear_why();
	send_with(p, (struct ibv_sge){ 0, 8, p->a.mr->lkey }, TERN_REASON_OUTSIDE);
	for (int timeout = 32; timeout < 256; timeout++)
		refuse_timeout(&p->a, timeout);
	for (int i = 1; i < 1500; i++)
		refuse_timeout(&p->a, 255);

	check_eq(count_lines("ternctl why | grep 'a verb failed'"), RECORDS_PER_KIND);
	expect_why("EINVAL, 1,500 times: the value for IBV_QP_TIMEOUT is 255, %s",
		   "but must be from 0 to 31");
	expect_why("is %d, but must be from 0 to 31", 256 - RECORDS_PER_KIND);
	expect_why("lies outside key *");
}

CASE(users_see_and_clear_only_their_own)
{
	struct pair *p = open_pair();
	pid_t child;

	clear_why();
	refuse_timeout(&p->a, 40);
	child = fork();
	if (!child) {
		become_nobody(MIB);
		p = create_pair(.memory = 4 * KIB);
		refuse_timeout(&p->a, 41);
		check_eq(count_lines("ternctl why"), 1);
		clear_why();
		check_eq(count_lines("ternctl why"), 0);
		for (int timeout = 42; timeout < 256; timeout++)
			refuse_timeout(&p->a, timeout);
		_exit(0);
	}
	await_child(child);

	/* The child's records have outlived it, and have not pushed out this user's. */
	expect_why("is 40, but must be from 0 to 31");
	expect_no_why("is 255, but must be from 0 to 31");
	check_eq(count_lines("ternctl why"), 1 + RECORDS_PER_KIND);
}

static void refuse_too_many_users(struct pair *p)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC, .send_cq = p->a.send_cq, .recv_cq = p->a.recv_cq,
	};

	for (int uid = 1; uid <= MAX_LOGS + 10; uid++) {
		check_eq(seteuid(uid), 0);
		p->a.qp = ibv_create_qp(p->a.pd, &attr);
		check_eq(seteuid(0), 0);
		refuse_timeout(&p->a, 32);
		check_eq(ibv_destroy_qp(p->a.qp), 0);
	}
}

CASE(the_number_of_users_is_bounded)
{
	struct pair *p = create_pair();

	clear_why();
	refuse_too_many_users(p);
	check_eq(count_lines("ternctl why"), MAX_LOGS);
	clear_why();
	check_eq(count_lines("ternctl why"), 0);
}

CASE(the_users_of_a_container_push_out_no_others)
{
	struct pair *p = create_pair();
	char command[64];
	pid_t child;

	clear_why();
	refuse_timeout(&p->a, 40);
	child = fork();
	if (!child) {
		p = create_pair();
		check_eq(unshare(CLONE_NEWUSER), 0);
		raise(SIGSTOP);
		refuse_too_many_users(p);
		_exit(0);
	}
	check_eq(waitpid(child, NULL, WUNTRACED), child);
	snprintf(command, sizeof(command), "echo 0 0 1000 >/proc/%d/uid_map", child);
	check_eq(system(command), 0);
	check_eq(kill(child, SIGCONT), 0);
	await_child(child);

	expect_why("is 40, but must be from 0 to 31");
	check_eq(count_lines("ternctl why"), 1 + MAX_LOGS_PER_CREATOR);
}
