// SPDX-License-Identifier: GPL-2.0-only
/*
 * The skb cursor's slow paths: finding the next block, and copying bytes that are not contiguous.
 */
#include <tern/packet/cursor.h>

/*
 * Returns the length of @frag and of the fragments that continue it in memory. TCP makes a fragment
 * of each page of a chunk, and a CRC or a copy is quicker in one piece.
 */
static u32 cursor_adjacent_len(const skb_frag_t *frag, const struct skb_shared_info *info)
{
	const u8 *start = skb_frag_address(frag);
	u32 len = skb_frag_size(frag);

	while (++frag < info->frags + info->nr_frags && skb_frag_page(frag) &&
	       skb_frag_address(frag) == start + len)
		len += skb_frag_size(frag);
	return len;
}

/*
 * Sets @block to the byte at @offset, and returns how many contiguous bytes start there. That is 0
 * at the end of the skb, and for device memory that the CPU cannot read.
 *
 * skb_seq_read() does the same job, but costs iWARP 3% more instructions. It would also skip a
 * frag_list within a frag_list, which IP can make when it reassembles a packet twice.
 */
u32 tern_skb_find_block(const struct sk_buff *skb, u32 offset, const u8 **block)
{
	while (skb && offset >= skb_headlen(skb)) {
		const struct skb_shared_info *info = skb_shinfo(skb);
		const skb_frag_t *frag;

		offset -= skb_headlen(skb);
		for (frag = info->frags; frag < info->frags + info->nr_frags; frag++) {
			if (offset < skb_frag_size(frag)) {
				if (!skb_frag_page(frag))
					return 0;
				*block = skb_frag_address(frag) + offset;
				return cursor_adjacent_len(frag, info) - offset;
			}
			offset -= skb_frag_size(frag);
		}
		for (skb = info->frag_list; skb && offset >= skb->len; skb = skb->next)
			offset -= skb->len;
	}
	if (!skb)
		return 0;
	*block = skb->data + offset;
	return skb_headlen(skb) - offset;
}
EXPORT_SYMBOL_GPL(tern_skb_find_block);

bool tern_cursor_copy_pieces(struct tern_cursor *at, void *to, u32 len)
{
	while (len) {
		struct tern_piece piece = tern_cursor_piece(at, len);

		if (!piece.len)
			return false;
		memcpy(to, piece.bytes, piece.len);
		to += piece.len;
		len -= piece.len;
	}
	return true;
}
EXPORT_SYMBOL_GPL(tern_cursor_copy_pieces);
