"""forge_credential.py PLACE FAULT COMMAND...

Runs srun, or for the place "pmi" a rank, and replaces the MUNGE credentials that pass at PLACE:
"ticket", "announcement" or "pmi". FAULT says by what:

    reissued        the same statement, by the same user; it is also kept for another-job
    expired         the same, once it has outlived the one second that it was given
    another-user    the same statement, by the user nobody
    another-job     the one that was kept
    altered         the credential with one character changed
"""

import re
import subprocess
import sys
import time
import urllib.parse
from pathlib import Path

from forge_pmi import run_rank

SOCKET = "--socket=/run/munge.socket"
EXPIRED = 15
place, fault, *command = sys.argv[1:]
kept = Path(f"kept-{place}")


def forge(credential):
    if fault == "another-job":
        return kept.read_text()
    if fault == "altered":
        return credential[:100] + "AB"[credential[100] == "A"] + credential[101:]
    # unmunge gives the payload even where it fails, because another rank has decoded it already.
    unmunge = ["unmunge", SOCKET, "--metadata=/dev/null"]
    statement = subprocess.run(unmunge, input=credential.encode(), capture_output=True).stdout
    life = ["--ttl=1"] if fault == "expired" else []
    user = 65534 if fault == "another-user" else 0
    issued = (
        subprocess.check_output(["munge", SOCKET, *life], input=statement, user=user)
        .decode()
        .strip()
    )
    if fault == "reissued":
        kept.write_text(issued)
        kept.with_suffix(".original").write_text(credential)
    while (
        life
        and subprocess.run(unmunge, input=issued.encode(), capture_output=True).returncode
        != EXPIRED
    ):
        time.sleep(0.2)
    return issued


def forge_hex(found):
    return found[1] + forge(bytes.fromhex(found[2]).decode()).encode().hex()


def forge_quoted(found):
    return urllib.parse.quote(forge(urllib.parse.unquote(found[0])))


if place == "pmi":
    pattern = f"(get_result.*value=)({b'MUNGE:'.hex()}\\w+)"
    run_rank("1", lambda line: re.sub(pattern, forge_hex, line), command)
if place == "ticket":
    command = [re.sub("MUNGE%3A.*", forge_quoted, word) for word in command]
srun = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
for line in srun.stdout:
    if place == "announcement":
        line = re.sub(r"(?<=key 1 )MUNGE:\S+", lambda found: forge(found[0]), line)
    print(line, end="", flush=True)
sys.exit(srun.wait())
