"""Real verbs with no hardware: Soft-RoCE in QEMU guests, under software emulation.

    host1 10.77.0.1 ---+--- host2 10.77.0.2        joined to each other, and to nothing else
                       |
                    wiretap

    with Guests(2) as guests:
        job = guests.run(mpiexec_command("pt2pt", [1, 1]), env={"A": "b"})

A guest sees the machine's files, read-only, and can write to `folder`. Timings there mean nothing.
"""

import contextlib
import platform
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import ROOT, Job
from ucx_versions import CACHE

QEMU = "qemu-system-x86_64"
IMAGE = CACHE / "guest"

SETTINGS = {
    "HYDRA_LAUNCHER": "ssh",
    "HYDRA_LAUNCHER_EXEC": "/run/ssh",
    "TMPDIR": "/run",
    # UCX 1.13 would drop Soft-RoCE's datagrams.
    "UCX_UD_VERBS_ETH_DGID_CHECK": "n",
}


class Guests(contextlib.AbstractContextManager):
    def __init__(self, count):
        if platform.machine() != "x86_64" or not (shutil.which(QEMU) and shutil.which("apt-get")):
            pytest.skip(f"verbs were not tested: the guests need x86-64, Debian and {QEMU}")
        subprocess.run([ROOT / "maint/guest-image", IMAGE], check=True)
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._capture = self.folder / "wiretap.pcap"
            self._machines = []
            for number in range(1, count + 1):
                machine = stack.enter_context(self._boot(number, count))
                stack.callback(machine.kill)
                self._machines.append(machine)
                assert self._read_line(machine, 300) == "up"
            self._stack = stack.pop_all()

    def __exit__(self, *exception):
        self._stack.close()

    def _network(self, number, count):
        if count == 1:
            return ["-netdev", "hubport,id=link,hubid=0"]
        role = "on" if number == 1 else "off"
        link = f"stream,id=link,server={role},addr.type=unix,addr.path={self.folder}/link"
        wiretap = f"filter-dump,id=wiretap,netdev=link,file={self._capture}"
        return ["-netdev", link, *(["-object", wiretap] if number == 1 else [])]

    def _boot(self, number, count):
        options = ["-accel", "tcg", "-m", "1536M", "-nodefaults", "-display", "none", "-no-reboot"]
        # With these two features the guest would copy and clear memory an emulated byte at a time.
        options += ["-cpu", "max,-erms,-fsrm"]
        options += ["-kernel", IMAGE / "kernel", "-initrd", IMAGE / "initramfs", "-append"]
        options += [
            f"console=ttyS0 quiet panic=-1 mitigations=off init_on_alloc=0 {number=} folder={self.folder}"
        ]
        options += ["-serial", f"file:{self.folder}/console{number}", "-serial", "stdio"]
        share = "local,security_model=none,multidevs=remap"
        options += ["-virtfs", f"{share},mount_tag=root,path=/,readonly=on"]
        options += ["-virtfs", f"{share},mount_tag=folder,path={self.folder}"]
        options += ["-device", f"virtio-net-pci,netdev=link,romfile=,mac=02:00:00:00:00:0{number}"]
        options += self._network(number, count)
        pipe = subprocess.PIPE
        with (self.folder / f"console-qemu{number}").open("w") as log:
            return subprocess.Popen([QEMU, *options], stdin=pipe, stdout=pipe, stderr=log)

    def _read_line(self, machine, timeout):
        is_ready = select.select([machine.stdout], [], [], timeout)[0]
        line = machine.stdout.readline().decode() if is_ready else ""
        logs = (path.read_text(errors="replace") for path in self.folder.glob("console*"))
        assert line, f"the guest has ended, or was silent for {timeout} s\n" + "".join(logs)
        return line.strip()

    def run(self, command, env=None, timeout=240, check=True):
        """Runs it on host1."""
        stem = self.folder / str(time.monotonic_ns())
        settings = [f"{name}={value}" for name, value in (SETTINGS | (env or {})).items()]
        words = shlex.join(map(str, ["timeout", "-k5", timeout, "env", *settings, *command]))
        stem.write_text(f"{words} </dev/null >{stem}.output 2>{stem}.errors\n")
        first = self._machines[0]
        first.stdin.write(f"{stem}\n".encode())
        first.stdin.flush()
        status = int(self._read_line(first, timeout + 60))
        texts = (
            Path(f"{stem}.{kind}").read_text(errors="replace") for kind in ("output", "errors")
        )
        job = Job(status, *texts)
        assert not check or job.status == 0, f"status {job.status}\n{job.text}"
        return job

    def overhear(self, command, env=None, check=True):
        """Returns the job, and the bytes that passed between the two guests meanwhile."""
        start = self._capture.stat().st_size
        job = self.run(command, env, check=check)
        return job, self._capture.read_bytes()[start:]
