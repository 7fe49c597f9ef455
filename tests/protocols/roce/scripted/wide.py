# SPDX-License-Identifier: GPL-2.0-only
"""Wide packets, from a peer that knows them only from Documentation/maintainers/wire/extensions.md."""

import struct

import pyverbs.enums as e

import packet as p
from checks import counted, equal, variants
from endpoint import MTU
from peer import main, noise
from selective import SELECTIVE, Selective

BURSTS, WIDE = 1, 32
WIDTH_PROBE, WIDE_SERVICE = 0xc2, 0xe0
WIDTH, GRAIN = 352, 16


class Wide(Selective):
    def __init__(self, features=BURSTS | SELECTIVE | WIDE, probes=True):
        super().__init__(features=features)
        if probes:
            self.send(WIDTH_PROBE, 0, bytes(WIDTH + 4))

    def send_wide(self, operation, start, payload, fill=0, length=0, grain=None, **fields):
        """The payload starts at byte `start` of a message whose first PSN is 0."""
        standard = bytearray(self.body(operation, start // MTU, payload, length=length, **fields))
        standard[0] |= WIDE_SERVICE
        standard[8] |= fill << 3
        weth = struct.pack("!B3x", start % MTU // GRAIN if grain is None else grain)
        self.transmit(self.wrap(bytes(standard[:12] + weth + standard[12:] + bytes(fill * GRAIN))))

    def send_message(self, first, data, lose=None):
        for start in range(0, len(data), WIDTH):
            last = start + WIDTH >= len(data)
            if start != lose:
                self.send_wide(first + (2 if last else bool(start)), start, data[start:start + WIDTH],
                               fill=3 * last, length=len(data), ack_request=last)


def test_write_takes_the_psns_of_its_standard_packets():
    peer, data = Wide(), noise(5 * MTU + 3)
    peer.send_message(p.WRITE_FIRST, data)
    peer.expect_ack(5, msn=1)
    peer.near.expect_memory({0: data})


def test_send_completes_with_its_length():
    peer, data = Wide(), noise(4 * MTU - 1)
    peer.near.post_receive()
    peer.send_message(p.SEND_FIRST, data)
    equal(peer.near.expect_completion().byte_len, len(data))
    peer.near.expect_memory({0: data})


def test_loss_costs_only_the_standard_packets_that_it_touches():
    peer, data = Wide(), noise(6 * MTU)
    peer.send_message(p.WRITE_FIRST, data, lose=WIDTH)
    peer.expect_report(1, held=[3, 4, 5])
    peer.near.expect_memory({0: data[:MTU]})

    for psn in 1, 2:
        peer.send(p.WRITE_MIDDLE, psn, data[psn * MTU:][:MTU])
    peer.expect_report(6)
    peer.near.expect_memory({0: data})


def test_path_mtu_below_the_ports_gets_no_echo():
    peer = Wide()
    peer.request(p.WRITE_ONLY, 0)
    peer.expect_ack(0)
    peer.send(WIDTH_PROBE, 0, bytes(WIDTH + 4))
    peer.expect_nothing()


@variants({"no_probe": ({"probes": False}, p.WRITE_ONLY, WIDTH, 0),
           "short_first": ({}, p.WRITE_FIRST, MTU - GRAIN, 0),
           "first_with_an_offset": ({}, p.WRITE_FIRST, WIDTH, 1),
           "offset_beyond_the_mtu": ({}, p.WRITE_MIDDLE, WIDTH, MTU // GRAIN),
           "empty": ({}, p.WRITE_LAST, 0, 0),
           "immediate_data": ({}, p.WRITE_ONLY_IMM, WIDTH, 0)})
def test_drops(bad):
    options, operation, length, grain = bad
    peer = Wide(**options)
    with counted("rx_malformed"):
        peer.send_wide(operation, 0, noise(length), length=length, grain=grain)
    peer.near.expect_memory()
    peer.request(p.WRITE_ONLY, 0)
    peer.expect_ack(0)
    equal(peer.near.state(), e.IBV_QPS_RTS)


@variants({"not_agreed": (BURSTS | SELECTIVE, WIDTH + 4), "narrow": (BURSTS | SELECTIVE | WIDE, MTU + 4),
           "odd": (BURSTS | SELECTIVE | WIDE, WIDTH + 8)})
def test_drops_a_probe(bad):
    features, length = bad
    peer = Wide(features, probes=False)
    with counted("rx_malformed"):
        peer.send(WIDTH_PROBE, 0, bytes(length))


if __name__ == "__main__":
    main(globals())
