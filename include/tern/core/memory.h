/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Access to registered memory. Transports reach it only through these functions.
 *
 * For each scatter/gather entry (SGE) that it uses, a function checks the key, the PD, the access
 * rights and the bounds. If a check fails, the function returns -EACCES without touching the
 * memory of that SGE. Bottom halves must be off.
 *
 * A function returns -EAGAIN at a page of an on-demand region that is not mapped yet, perhaps
 * after it has done some of its work. The buffer's side is run again when the page fault has been
 * served, and should repeat the call. If the page cannot be mapped, that call returns -EACCES.
 */
#ifndef TERN_MEMORY_H
#define TERN_MEMORY_H

#include <rdma/ib_verbs.h>
#include <tern/core/crc32.h>
#include <tern/core/why.h>

struct bio_vec;
struct tern_odp;
struct tern_qp;
struct tern_side;

/* The rights to flush a region. They are in the ABI, but older kernels have no names for them. */
#define TERN_ACCESS_FLUSH_GLOBAL	BIT(8)
#define TERN_ACCESS_FLUSH_PERSISTENT	BIT(9)

enum tern_page_state {
	TERN_PAGES_IDLE,	/* The side is not waiting for pages. */
	TERN_PAGES_AWAITED,	/* The page fault is queued, or is being served. */
	TERN_PAGES_FAILED,	/* The page fault failed. The repeated access will get -EACCES. */
};

/**
 * struct tern_page_wait - the page fault that a side of a QP is waiting for; private to the core
 * @node: the entry in the region's list of waits, or in the list of the worker that serves the
 *	fault; valid in the state TERN_PAGES_AWAITED
 * @odp: the on-demand region. This holds no reference, so it is compared but never followed.
 * @first_page: the virtual page number of the page that was not mapped
 * @nr_pages: the number of pages to map, starting at @first_page
 * @write: whether the pages will be written
 * @state: the progress of the fault
 * @cpu: the CPU on which the side was running, and on which it will run again
 */
struct tern_page_wait {
	struct list_head node;
	const struct tern_odp *odp;
	unsigned long first_page;
	u16 nr_pages;
	bool write;
	enum tern_page_state state;
	int cpu;
};

/**
 * struct tern_buffer - the memory that holds a message, and who is accessing it
 * @side: the side of a QP that makes the access; the caller holds its lock. If this is NULL, the
 *	bytes are not counted or traced, and on-demand memory is refused.
 * @pd: the PD that the keys must belong to
 * @sge: the scatter/gather list. The range in a peer's request is a list of one SGE.
 * @num_sge: the number of entries in @sge
 * @qpn: for a peer's request, the number of the QP that received it; otherwise 0
 * @access: the IB_ACCESS_* rights that the keys must grant
 * @bytes: if not NULL, the message is at this kernel address instead of in @sge, as inline data
 *	is. Such a buffer can only be read.
 */
struct tern_buffer {
	struct tern_side *side;
	struct ib_pd *pd;
	const struct ib_sge *sge;
	u32 num_sge;
	u32 qpn;
	int access;
	const void *bytes;
};

/* Checks every SGE of @buf without touching its memory. Returns 0 or -EACCES. */
int tern_buffer_check(const struct tern_buffer *buf);

/* Returns why an access to @buf has just failed with -EACCES. */
struct tern_why tern_buffer_why(const struct tern_buffer *buf);

/**
 * struct tern_piece - contiguous kernel memory at the other end of a copy, such as one payload
 * @bytes: the start of the piece
 * @len: the length of the piece in bytes
 * @crc: a CRC register, which tern_buffer_read() extends by the bytes that it stores in the piece
 */
struct tern_piece {
	void *bytes;
	u32 len;
	u32 crc;
};

/**
 * tern_buffer_read() - copy out of a buffer
 * @buf: the buffer
 * @offset: the offset in @buf of the first byte to copy
 * @pieces: the destinations, which are filled in order
 * @len: the number of bytes to copy, over all of @pieces
 * @crc: the kind of CRC to extend in each piece, or TERN_NO_CRC
 *
 * Return: 0, -EACCES or -EAGAIN.
 */
int tern_buffer_read(const struct tern_buffer *buf, u32 offset, struct tern_piece *pieces, u32 len,
		     enum tern_crc crc);

/* The same, but each piece's CRC starts from its entry in @heads. @crc is not TERN_NO_CRC. */
int tern_buffer_read_after(const struct tern_buffer *buf, u32 offset, struct tern_piece *pieces,
			   const struct tern_crc_head *heads, u32 len, enum tern_crc crc);

/**
 * tern_buffer_get_pages() - take references to a buffer's pages, for a zero-copy send
 * @buf: the buffer, whose @bytes must be NULL
 * @offset: the offset in @buf of the first byte to send
 * @len: the number of bytes that are wanted
 * @vecs: receives the pages. The caller must put each page.
 * @count: on entry, the capacity of @vecs; on return, the number of entries that were filled
 *
 * Return: the number of bytes in @vecs. This is less than @len, and may be 0, if @vecs is full, if
 * an access is refused, or at memory that must be copied: on-demand, slab or vmalloc memory.
 */
u32 tern_buffer_get_pages(const struct tern_buffer *buf, u32 offset, u32 len, struct bio_vec *vecs,
			  u32 *count);

/* Copies a whole message that is too short for vectors, with no CRC. Returns as the others do. */
int tern_buffer_read_short(const struct tern_buffer *buf, void *to, u32 len);

/**
 * tern_buffer_write() - copy into a buffer
 * @buf: the buffer
 * @offset: the offset in @buf at which the first byte is stored
 * @pieces: the sources, which are copied in order
 * @len: the number of bytes to copy, over all of @pieces
 *
 * The last bytes are stored last: a program that sees them arrive also sees all the others.
 * With &tern_side.in_order, the same holds for every byte and the bytes before it.
 *
 * Return: 0, -EACCES or -EAGAIN.
 */
int tern_buffer_write(const struct tern_buffer *buf, u32 offset, const struct tern_piece *pieces,
		      u32 len);

/**
 * tern_buffer_write_each() - copy several short messages, with one look-up of their key
 * @buf: has an SGE for each message, and a side that is not in strict mode
 * @pieces: for each SGE, a source of the same length, which is not 0
 *
 * Each message is stored as by tern_buffer_write(). This stops at an SGE that has another key than
 * the first, that is not one span of pinned memory, or that fails. tern_buffer_write() takes those.
 *
 * Return: the number of messages that were stored.
 */
u32 tern_buffer_write_each(const struct tern_buffer *buf, const struct tern_piece *pieces);

/* Does tern_buffer_write() from a single piece. */
static inline int tern_buffer_store(const struct tern_buffer *buf, u32 offset, const void *bytes,
				    u32 len)
{
	return tern_buffer_write(buf, offset, &(struct tern_piece) { (void *)bytes, len }, len);
}

/**
 * tern_buffer_copy() - copy from one buffer straight into another
 * @to: the destination
 * @to_offset: the offset in @to at which the first byte is stored
 * @from: the source
 * @from_offset: the offset in @from of the first byte to copy
 * @len: the number of bytes to copy
 *
 * The bytes are stored in no particular order. Only pinned and kernel memory is copied so.
 *
 * Return: whether all of the bytes were copied. If not, some of them may have been, and the caller
 * uses tern_buffer_read() and tern_buffer_write(), which either succeed or find what is wrong.
 */
bool tern_buffer_copy(const struct tern_buffer *to, u32 to_offset, const struct tern_buffer *from,
		      u32 from_offset, u32 len);

enum tern_atomic_op {
	TERN_FETCH_ADD,
	TERN_COMPARE_SWAP,
	TERN_SWAP,
};

/**
 * tern_buffer_atomic() - update a 64-bit word atomically
 * @buf: the buffer, which must be one aligned word
 * @op: the operation
 * @operand: the value to add or to store
 * @compare: for TERN_COMPARE_SWAP, the value that the word must have
 * @original: receives the value that the word had before the operation
 *
 * Return: 0, -EACCES or -EAGAIN.
 */
int tern_buffer_atomic(const struct tern_buffer *buf, enum tern_atomic_op op, u64 operand,
		       u64 compare, u64 *original);

/**
 * tern_buffer_flush() - make earlier writes to a region globally visible, or persistent
 * @buf: the range, as one SGE. Its access has a TERN_ACCESS_FLUSH_* right for each placement type.
 * @whole_region: flush all of the key's region, and ignore the SGE's address and length
 *
 * The key is checked even for a range of no bytes. The time taken does not depend on the length.
 *
 * Return: 0 or -EACCES.
 */
int tern_buffer_flush(const struct tern_buffer *buf, bool whole_region);

/**
 * tern_key_invalidate() - invalidate a fast-registration region or a type 2 window
 * @qp: the QP on which the invalidation was posted or received. The key must belong to the QP's PD,
 *	and a window must have been bound by this QP.
 * @value: the L_Key or R_Key
 * @remote: the request is a peer's, so a region's key must grant some remote access
 *
 * Return: 0 once no copy is using the key, or -EACCES.
 */
int tern_key_invalidate(struct tern_qp *qp, u32 value, bool remote);

/* Returns why tern_key_invalidate() has just failed. */
struct tern_why tern_key_invalidate_why(struct tern_qp *qp, u32 value);

#endif /* TERN_MEMORY_H */
