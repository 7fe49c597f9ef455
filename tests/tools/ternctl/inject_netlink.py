# SPDX-License-Identifier: GPL-2.0-only
"""Sends the family tern_inject what ternctl never would: known bad messages, and then random ones."""

import errno
import random
import socket
import struct

NETLINK_GENERIC, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME = 16, 16, 3, 2
NLM_F_REQUEST, NLM_F_ACK, NLM_F_DUMP, NLMSG_ERROR, NLMSG_DONE = 1, 4, 0x300, 2, 3
NEW_RULE, DEL_RULE, CLEAR, GET_RULES, RESTORE = range(1, 6)
FAULT, VALUE, KINDS, NTH, EVERY, CHANCE, DEVICE, COMMAND, ID, HITS = 1, 2, 3, 10, 12, 13, 18, 19, 21, 23
REQUEST, VERB, RNR, DELAY, LAST_FAULT = 1, 2, 3, 5, 19
MAX_RULES = 64

netlink = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)


def attribute(kind: int, value: int | bytes) -> bytes:
    data = struct.pack("I", value) if isinstance(value, int) else value
    return struct.pack("HH", 4 + len(data), kind) + data + bytes(-len(data) % 4)


def ask(family: int, command: int, body: bytes, flags: int = NLM_F_ACK) -> tuple[int, list[bytes]]:
    """Returns the errno, and the attributes of each reply."""
    netlink.send(struct.pack("IHH8xBB2x", 20 + len(body), family, NLM_F_REQUEST | flags, command, 1) + body)
    replies: list[bytes] = []
    while True:
        data = netlink.recv(65536)
        while data:
            length, kind = struct.unpack_from("IH", data)
            if kind in (NLMSG_ERROR, NLMSG_DONE):
                return -struct.unpack_from("i", data, 16)[0], replies
            replies.append(data[20:length])
            data = data[length + -length % 4:]


def find_family() -> int:
    reply = ask(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, attribute(CTRL_ATTR_FAMILY_NAME, b"tern_inject\0"))[1][0]
    # The family's id follows its name.
    return int(struct.unpack_from("H", reply, 20)[0])


FAMILY = find_family()


def send(command: int, attributes: dict[int, int | bytes]) -> int:
    return ask(FAMILY, command, b"".join(attribute(*pair) for pair in attributes.items()))[0]


def count_rules() -> int:
    return len(ask(FAMILY, GET_RULES, b"", NLM_F_DUMP)[1])


def known_bad_messages() -> None:
    bad: list[tuple[int, dict[int, int | bytes]]] = [
        (NEW_RULE, {}), (DEL_RULE, {}), (RESTORE, {}), (RESTORE, {FAULT: RNR}), (0, {}), (200, {}),
        (NEW_RULE, {FAULT: 0}), (NEW_RULE, {FAULT: LAST_FAULT + 1}), (NEW_RULE, {FAULT: b"\3"}),
        (NEW_RULE, {FAULT: REQUEST}), (NEW_RULE, {FAULT: REQUEST, VALUE: 36}),
        (NEW_RULE, {FAULT: REQUEST, VALUE: 2, KINDS: 0}), (NEW_RULE, {FAULT: REQUEST, VALUE: 2, KINDS: 512}),
        (NEW_RULE, {FAULT: VERB}), (NEW_RULE, {FAULT: VERB, VALUE: 512}), (NEW_RULE, {FAULT: DELAY}),
        (NEW_RULE, {FAULT: RNR, EVERY: 0}), (NEW_RULE, {FAULT: RNR, CHANCE: 10**9 + 1}),
        (NEW_RULE, {FAULT: RNR, ID: 1}), (NEW_RULE, {FAULT: RNR, HITS: 1}),
        (NEW_RULE, {FAULT: RNR, DEVICE: b"da"}), (NEW_RULE, {FAULT: RNR, COMMAND: b"x" * 64 + b"\0"}),
    ]
    for command, attributes in bad:
        assert send(command, attributes) in (errno.EINVAL, errno.ERANGE, errno.EOPNOTSUPP), attributes
    assert count_rules() == 0


def the_limit() -> None:
    rule: dict[int, int | bytes] = {FAULT: RNR, COMMAND: b"x" * 63 + b"\0"}
    assert [send(NEW_RULE, rule) for _ in range(MAX_RULES + 1)] == [0] * MAX_RULES + [errno.ENOSPC]
    assert count_rules() == MAX_RULES
    assert send(CLEAR, {}) == 0


def random_messages(count: int) -> None:
    choose = random.Random(1)
    numbers = [0, 1, 1, 2, 2, 3, 4, 9, 10, 12, 100, 256, 10**8, 2**31, 2**32 - 1]
    names = [b"da\0", b"db\0", b"rnic\0", b"srd\0", b"rping\0", b"ib_core\0", b"\0", b"\xff"]
    accepted = 0
    for _ in range(count):
        attributes: dict[int, int | bytes] = {FAULT: choose.randint(1, LAST_FAULT)}
        for kind in choose.sample([VALUE, NTH, *range(VALUE, ID + 2)], choose.randrange(4)):
            attributes[kind] = choose.choice(names) if DEVICE <= kind < ID else choose.choice(numbers)
        command = choose.choices([NEW_RULE, DEL_RULE, CLEAR, RESTORE], [30, 1, 1, 4])[0]
        accepted += send(command, attributes) == 0 and command == NEW_RULE
        assert count_rules() <= MAX_RULES
    assert count / 10 < accepted < count * 0.9, accepted
    assert send(CLEAR, {}) == 0


known_bad_messages()
the_limit()
random_messages(400)
