"""Boots a copy of the root that build-root.sh made. It has no way out, and is reached by ssh on loopback."""

import contextlib
import subprocess
import time

from tests.deploy.lines import free_port


class Vm:
    def __init__(self, folder, root, scratch):
        subprocess.run(["mkfs.ext4", "-q", "-d", root, scratch / "root.img", "8G"], check=True)
        self.ssh_config, port = scratch / "ssh_config", free_port()
        self.ssh_config.write_text(
            f"Host vm\nHostName 127.0.0.1\nPort {port}\nUser pi\nIdentityFile {folder}/key\nIdentitiesOnly yes\n"
            f"UserKnownHostsFile {scratch}/known_hosts\nStrictHostKeyChecking accept-new\nBatchMode yes\n"
            f"LogLevel ERROR\nControlMaster auto\nControlPath {scratch}/ssh\nControlPersist yes\n"
        )
        (kernel,) = (root / "boot").glob("vmlinuz-*")
        options = {
            "-m": "1536",
            "-cpu": "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt",
            # Its clock counts instructions, so that a busy host trips neither the watchdog nor a timeout.
            "-icount": "shift=0",
            "-display": "none",
            "-serial": f"file:{scratch}/console.log",
            "-nic": f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22",
            "-kernel": kernel,
            "-initrd": root / "boot/initrd",
            "-drive": f"file={scratch}/root.img,format=raw,if=virtio,cache=unsafe",
            "-append": "console=ttyS0 root=/dev/vda rootfstype=ext4 rw quiet mitigations=off",
        }
        words = [word for pair in options.items() for word in pair]
        self._process = subprocess.Popen(["qemu-system-x86_64", "-accel", "tcg", *words])

    def run(self, script, stdin=b""):
        command = ["ssh", "-F", self.ssh_config, "-o", "ConnectTimeout=20", "vm", script]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=1800)
        if done.returncode:
            raise ChildProcessError(f"{script}: {(done.stdout + done.stderr).decode()}")
        return (done.stdout + done.stderr).decode().strip()

    def wait_until(self, script, timeout_s=900):
        deadline = time.monotonic() + timeout_s
        while True:
            with contextlib.suppress(ChildProcessError):
                return self.run(script)
            assert self._process.poll() is None, "the VM has ended"
            assert time.monotonic() < deadline, f"never came true: {script}"
            time.sleep(0.5)

    def log_out(self):
        subprocess.run(["ssh", "-F", self.ssh_config, "-O", "exit", "vm"], capture_output=True)

    def close(self):
        self.log_out()
        self._process.kill()
        self._process.wait()
