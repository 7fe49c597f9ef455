# SPDX-License-Identifier: GPL-2.0-only
"""tshark names the opcodes that two devices send each other over XRC. This needs libtern."""

import subprocess
import sys
import tempfile

import packet as p
from cable import Cable
from capture import LONGEST_FRAME, write_pcap
from checks import QUIET, equal, run_cases

POSITIONS = "First", "Middle", "Last", "Last with Immediate", "Only", "Only with Immediate"
# In the order of the opcodes, from 0xa0 on.
OPERATIONS = [*(f"{message} {position}" for message in ("SEND", "RDMA WRITE") for position in POSITIONS),
              "RDMA READ Request",
              *(f"RDMA READ response {position}" for position in ("First", "Middle", "Last", "Only")),
              "Acknowledge", "ATOMIC Acknowledge", "CmpSwap", "FetchAdd"]


def test_tshark_names_each_opcode():
    cable = Cable()
    program = subprocess.run(["env", "-u", "TERN_CASE", "verbs-cases", "--bursts", "da", sys.argv[1], "db",
                              sys.argv[2], "xrc.sample"], stdout=subprocess.PIPE, text=True)
    assert program.returncode == 0, program.stdout
    frames = [frame for frame in cable.frames(QUIET) if p.decode(p.roce_in(frame)).qp != 1]
    packets = [p.decode(p.roce_in(frame)) for frame in frames]
    equal({packet.opcode - p.XRC for packet in packets}, set(range(len(OPERATIONS))))
    # Every request names the one SRQ, and a response has no number.
    equal(len({packet.srq for packet in packets} - {0}), 1)
    assert max(map(len, frames)) <= LONGEST_FRAME
    for packet in packets:
        assert packet.ip[-4:] == p.icrc(packet.ip), f"ICRC of {packet}"

    with tempfile.NamedTemporaryFile() as file:
        write_pcap(file, frames)
        lines = subprocess.run(["tshark", "-n", "-r", file.name, "-O", "infiniband"], capture_output=True,
                               text=True, check=True).stdout.splitlines()
    equal([line.partition("Opcode: ")[2] for line in lines if "Opcode: " in line],
          [f"Extended Reliable Connection (XRC) - {OPERATIONS[packet.opcode - p.XRC]} ({packet.opcode})"
           for packet in packets])


if __name__ == "__main__":
    run_cases(globals())
