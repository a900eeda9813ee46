"""forge_pmi.py RANKS PATTERN REPLACEMENT PROGRAM...

Starts a rank with its PMI connection passing through a regular expression, as if the launcher's
network were altering it. RANKS lists the ranks to deceive, such as "0,2".
"""

import os
import re
import socket
import subprocess
import sys
import threading


def forward(source, destination, forge):
    for line in source.makefile():
        destination.sendall(forge(line).encode())


def run_rank(ranks, forge, command):
    """`forge` gets each line, in both directions."""
    if os.environ["PMI_RANK"] not in ranks.split(","):
        os.execv(command[0], command)
    launcher = socket.socket(fileno=int(os.environ["PMI_FD"]))
    ours, theirs = socket.socketpair()
    theirs.set_inheritable(True)
    os.environ["PMI_FD"] = str(theirs.fileno())
    os.environ["EMPICH_PMI_SOCKET"] = str(os.fstat(theirs.fileno()).st_ino)
    threading.Thread(target=forward, args=(launcher, ours, forge), daemon=True).start()
    rank = subprocess.Popen(command, close_fds=False)
    theirs.close()
    forward(ours, launcher, forge)
    os._exit(rank.wait() != 0)


if __name__ == "__main__":
    ranks, pattern, replacement, *command = sys.argv[1:]
    run_rank(ranks, lambda line: re.sub(pattern, replacement, line), command)
