#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Types at an interactive shell that runs tern-run, and reads the screen."""

import fcntl
import os
import pty
import re
import select
import struct
import termios

pid, terminal = pty.fork()
if not pid:
    os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], {**os.environ, "PS1": "outside> "})
screen = ""


def resize(rows, columns):
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))


def see(pattern):
    global screen
    while not (found := re.search(pattern, screen)):
        assert select.select([terminal], [], [], 120)[0], f"no {pattern!r} in {screen!r}"
        screen += os.read(terminal, 4096).decode()
    screen = screen[found.end():]


def press(keys, pattern):
    os.write(terminal, keys.encode())
    see(pattern)


see("outside> ")
resize(31, 97)
modes = termios.tcgetattr(terminal)

# A shell inside has a terminal of that size, and job control of its own.
press("tern-run env PS1='inside''> ' bash --norc --noediting\n", "inside> ")
press("stty size; test -t 0 -a -t 1 -a -t 2; echo status $?\n", r"31 97\r\nstatus 0\r\n")
resize(40, 120)
press("until [ \"$(stty size)\" = '40 120' ]; do sleep 0.1; done; echo re''sized\n", "resized")
press("sh -c 'echo a\"\"sleep; exec sleep 1000'\n", "asleep")
press("\x03", "inside> ")
press("echo status $?\n", "status 130")
press("exit 7\n", "outside> ")
press("echo status $?\n", "status 7")
assert termios.tcgetattr(terminal) == modes

# Control-Z stops tern-run with its command, and control-D ends the input.
press("tern-run sh -c 'echo re\"\"ady; exec tr a-z A-Z'\n", "ready")
press("first\n", "FIRST")
press("\x1a", r"Stopped[\s\S]*outside> ")
assert termios.tcgetattr(terminal) == modes
press("fg\n", "A-Z")
press("second\n", "SECOND")
press("\x04", "outside> ")
press("echo status $?\n", "status 0")

# Control-Z stops a script that has called tern-run too.
press("sh -c \"tern-run sh -c 'echo re''ady; exec cat'; true\"\n", "ready")
press("\x1a", r"Stopped[\s\S]*outside> ")
press("fg\n", "true")
press("third\n", r"third\s+third")
press("\x04", "outside> ")

# In a pipeline the terminal keeps its modes, so control-C reaches tern-run as a signal.
press("tern-run sh -c 'test -t 1 || echo pi\"\"ped; exec sleep 1000' | cat\n", "piped")
assert termios.tcgetattr(terminal) == modes
press("\x03", "outside> ")

# A job in the background leaves the keyboard alone.
press("tern-run sh -c 'test -t 1 && echo be\"\"hind' & wait $!; echo status $?\n",
      r"behind\r\n[\s\S]*status 0")
os.write(terminal, b"exit\n")
os.waitpid(pid, 0)
