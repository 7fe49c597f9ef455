// SPDX-License-Identifier: GPL-2.0-only
/*
 * The errors of iWARP's Terminate message, in words. Each has four bits of layer (RDMAP, DDP or
 * MPA), four bits of error type and eight bits of code. RFCs 5040, 5041, 5044 and 6581 assign them.
 */
#include "reasons.h"

static const struct {
	__u16 errors[2];
	const char *meaning;
} meanings[] = {
	{ { 0x0100, 0x1100 }, "the key is not valid there" },
	{ { 0x0101, 0x1101 }, "the range does not lie within the key's memory" },
	{ { 0x0102 }, "the key does not grant that access" },
	{ { 0x0103, 0x1102 }, "the key belongs to another protection domain" },
	{ { 0x0104, 0x1103 }, "the range wraps around to address 0" },
	{ { 0x0109, 0x0209 }, "the key cannot be invalidated" },
	{ { 0x01ff }, "an access broke a rule of protection" },
	{ { 0x0205 }, "a frame had the wrong RDMAP version" },
	{ { 0x0206 }, "a frame had an unexpected opcode" },
	{ { 0x0207, 0x02ff }, "a message was malformed, or could not be carried out" },
	{ { 0x0208, 0x1000 }, "its device had a catastrophic error" },
	{ { 0x1104, 0x1206 }, "a frame had the wrong DDP version" },
	{ { 0x1201 }, "a frame named an invalid DDP queue" },
	{ { 0x1202 }, "it had no receive posted, or no room for another READ or atomic" },
	{ { 0x1203 }, "a message had an MSN out of sequence" },
	{ { 0x1204 }, "a frame had the wrong offset in its message" },
	{ { 0x1205 }, "a message was too long for its buffer" },
	{ { 0x2001 }, "its TCP connection was lost" },
	{ { 0x2002 }, "a frame had a wrong CRC" },
	{ { 0x2003 }, "a marker disagreed with its frame's length" },
	{ { 0x2004 }, "the MPA Request or Reply was invalid" },
	{ { 0x2005 }, "its MPA layer had a catastrophic error" },
	{ { 0x2006 }, "it cannot serve as many READs as this end's initiator_depth asks" },
	{ { 0x2007 }, "it cannot send the ready-to-receive message that this end chose" },
};

const char *terminate_meaning(__u64 error)
{
	for (size_t i = 0; error && i < sizeof(meanings) / sizeof(*meanings); i++)
		if (error == meanings[i].errors[0] || error == meanings[i].errors[1])
			return meanings[i].meaning;
	return "it gave an error that has no known meaning";
}
