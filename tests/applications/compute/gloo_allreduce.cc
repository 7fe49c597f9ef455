// SPDX-License-Identifier: GPL-2.0-only
// Sums a vector with three of gloo's algorithms, over its ibverbs transport.
#include <unistd.h>

#include <gloo/allreduce_halving_doubling.h>
#include <gloo/allreduce_ring.h>
#include <gloo/allreduce_ring_chunked.h>
#include <gloo/barrier_all_to_all.h>
#include <gloo/mpi/context.h>
#include <gloo/transport/ibverbs/device.h>

#include "job.h"

static const int WORDS = 131072;

template <template <typename> class Algorithm>
static void sum_with(const std::shared_ptr<gloo::Context> &context, gloo::Barrier &barrier)
{
	std::vector<u64> words(WORDS);
	Algorithm<u64> algorithm(context, { words.data() }, WORDS);

	fill_words(words.data(), WORDS, rank);
	algorithm.run();
	require_sums(words.data(), WORDS);
	// An algorithm must outlive its last WRITEs, and does not wait for them itself.
	barrier.run();
}

int main()
{
	const char *name = getenv("RDMA_DEVICE"), *gid_index = getenv("RDMA_GID_INDEX");

	job_start();
	REQUIRE(name && gid_index);
	auto device = gloo::transport::ibverbs::CreateDevice({ name, 1, atoi(gid_index) });
	auto context = std::make_shared<gloo::mpi::Context>(MPI_COMM_WORLD);
	context->connectFullMesh(device);
	gloo::BarrierAllToAll barrier(context);

	sum_with<gloo::AllreduceRing>(context, barrier);
	sum_with<gloo::AllreduceRingChunked>(context, barrier);
	sum_with<gloo::AllreduceHalvingDoubling>(context, barrier);

	// The destructor of a gloo pair races with the thread that takes the pair's CQ events.
	MPI_Barrier(MPI_COMM_WORLD);
	_exit(MPI_Finalize());
}
