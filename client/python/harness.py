"""Runs real services on loopback, for the tests and the benchmark."""

import json
import os
import socket
import subprocess
import time

import tines


def free_address():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return "%s:%d" % probe.getsockname()


def eventually(ready):
    deadline = time.monotonic() + 30
    while not ready():
        if time.monotonic() > deadline:
            raise AssertionError("it never happened")
        time.sleep(0.01)


class Service:
    """One `tines serve`, which is $TINES_COMMAND or else on the PATH."""

    def __init__(self, folder, name, **config):
        base = os.path.join(folder, name)
        self.config, self.socket = base + ".json", base + ".sock"
        defaults = {"name": name, "log_path": base + ".log", "socket_path": self.socket, "links": [], "fleet_keys": ["07" * 32]}
        with open(self.config, "w") as file:
            json.dump({**defaults, **config}, file)
        self.start()

    def start(self):
        command = os.environ.get("TINES_COMMAND", "tines")
        self.process = subprocess.Popen([command, "serve", "--config", self.config, "--log-level", "error"])
        eventually(self._answers)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, "the service failed to start"
        try:
            with tines.Client(self.socket) as client:
                return client.status()
        except tines.Unavailable:
            return False
