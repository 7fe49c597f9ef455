#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Usage: restricted.py SYSTEM_CALL... -- COMMAND...

Runs the command under a seccomp filter that fails those calls with EPERM.
"""

import ctypes
import errno
import os
import struct
import sys

NUMBERS = {"ptrace": 101, "seccomp": 317, "unshare": 272, "mount": 165, "personality": 135, "setns": 308}
LOAD_NUMBER, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL, ALLOW = 0x00050000, 0x7fff0000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, MODE_FILTER = 22, 38, 2

split = sys.argv.index("--")
program = [(LOAD_NUMBER, 0, 0, 0)]
for name in sys.argv[1:split]:
    program += [(JUMP_IF_EQUAL, 0, 1, NUMBERS[name]), (RETURN, 0, 0, FAIL | errno.EPERM)]
program.append((RETURN, 0, 0, ALLOW))

code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
libc = ctypes.CDLL(None)
assert libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert libc.prctl(PR_SET_SECCOMP, MODE_FILTER, struct.pack("HP", len(program), ctypes.addressof(code))) == 0
os.execvp(sys.argv[split + 1], sys.argv[split + 1:])
