"""The watcher as a real process. Run as a script, it is `loadwatch` on a clock that can jump."""

import mmap
import os
import signal
import struct
import subprocess
import sys
import threading
import time

import psutil


class WatcherProcess:
    """Its log goes through a pipe, which a limit on the size of files does not touch."""

    def __init__(self, config, *arguments, **environment):
        self.lines, self._ahead = [], 0
        self._offset = config.with_suffix(".clock")
        self._offset.write_bytes(struct.pack("d", 0))
        self._command = [sys.executable, "-P", __file__, self._offset, "watch", "-c", config]
        self._command += arguments
        self._environment = os.environ | environment
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.kill()
        if kind:
            print(*self.lines[-60:], sep="")

    def start(self):
        self.process = subprocess.Popen(
            self._command, env=self._environment, stderr=subprocess.PIPE, text=True
        )
        self._first_line = len(self.lines)
        self._listener = threading.Thread(target=self.lines.extend, args=[self.process.stderr])
        self._listener.start()

    def said(self, text):
        """How often it has logged this since it last started."""
        return sum(text in line for line in self.lines[self._first_line :])

    def wait_until(self, condition, timeout=120):
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert self.process.poll() is None, f"it has exited with {self.process.returncode}"
            assert time.monotonic() < deadline, f"still waiting after {timeout} s"
            time.sleep(0.02)
        return value

    def wait_to_say(self, text, times=1):
        self.wait_until(lambda: self.said(text) >= times)

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self, timeout=120):
        status = self.process.wait(timeout)
        self._listener.join()
        self.process.stderr.close()
        return status

    def kill(self):
        self.process.kill()
        return self.wait()

    def terminate(self):
        """Its exit status."""
        self.signal(signal.SIGTERM)
        return self.wait()

    def fill_disk(self):
        self._limit_files(0)

    def free_disk(self):
        self._limit_files(psutil.RLIM_INFINITY)

    def jump(self, seconds):
        self._ahead += seconds
        with self._offset.open("r+b") as file:
            file.write(struct.pack("d", self._ahead))

    def _limit_files(self, size):
        psutil.Process(self.process.pid).rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))


def standby_of(site):
    """A second file with the same configuration, but for the port."""
    path = site.path.with_name("standby.yaml")
    listen = site.settings["http"]["listen"]
    path.write_text(site.path.read_text().replace(listen, "127.0.0.1:0"))
    return path


if __name__ == "__main__":
    descriptor = os.open(sys.argv[1], os.O_RDONLY)
    offset, real_time = mmap.mmap(descriptor, 8, access=mmap.ACCESS_READ), time.time
    time.time = lambda: real_time() + struct.unpack_from("d", offset)[0]

    from monitor.cli.app import main

    main(sys.argv[2:])
