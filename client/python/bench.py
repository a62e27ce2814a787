"""Times the client against a real service: `python3 client/python/bench.py`, with tines on the PATH."""

import os
import tempfile
import time

import tines
from harness import Service


def measure(what, count, job):
    began, cpu = time.perf_counter(), time.process_time()
    job()
    took, cpu = time.perf_counter() - began, time.process_time() - cpu
    print(f"{what:44}{count / took:10,.0f}/s {took / count * 1e6:9.1f} us each, {cpu / count * 1e6:.1f} of them in Python")


def repeat(what, count, call):
    measure(what, count, lambda: [call(i) for i in range(count)])


def run(robot):
    small, large = os.urandom(32), os.urandom(1024)
    repeat("observe, 32 B", 1000, lambda i: robot.observe("one", small))
    repeat("observe, 32 B, sync=False", 10_000, lambda i: robot.observe("one", small, sync=False))
    repeat("belief", 10_000, lambda i: robot.belief("one"))
    repeat("status", 1000, lambda i: robot.status())
    repeat("send", 1000, lambda i: robot.send("ab" * 16, "task", small, lifetime=600))
    with robot.watch("echo", from_now=True) as stream:
        repeat("observe, sync=False, until watched", 5000, lambda i: (robot.observe("echo", small, sync=False), next(stream)))
    for prefix, count, payload in (("large/", 50_000, large), ("small/", 1_000_000, small)):
        with robot.watch(from_now=True) as start:
            cursor = start.cursor
        facts = ((f"{prefix}{i % 1000}", payload) for i in range(count))
        measure(f"observe_many, {count:,} of {len(payload)} B", count, lambda: robot.observe_many(facts))
        measure(f"watch, {count:,} of {len(payload)} B", count, lambda: sum(1 for _ in robot.watch(after=cursor, follow=False)))
    repeat("belief, among a million", 10_000, lambda i: robot.belief(f"small/{i % 1000}", exact=True))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        service = Service(folder, "bench")
        try:
            run(tines.Client(service.socket))
        finally:
            service.stop()
