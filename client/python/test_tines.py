"""Tests against real services. `go test ./client/python` builds the command and runs them."""

import json
import os
import socket
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import tines
from harness import Service, eventually, free_address

STRANGER = "ab" * 16


def answer(listener: socket.socket, responses: list) -> None:
    """Stands in for the service, for one Watch."""
    with listener.accept()[0] as connection:
        connection.recv(4096)
        for response in responses:
            body = json.dumps({"kind": "Watch", "cursor": "9", **response}).encode()
            connection.sendall(len(body).to_bytes(4, "little") + body)


class ClientTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name

    def serve(self, name="r1", **config):
        service = Service(self.folder, name, **config)
        self.addCleanup(service.stop)
        client = tines.Client(service.socket, timeout=30)
        self.addCleanup(client.close)
        return service, client

    def refusal(self, code, call, *args, **options):
        with self.assertRaises(tines.Error) as caught:
            call(*args, **options)
        self.assertEqual(caught.exception.code, code, caught.exception)
        return caught.exception

    def test_belief(self):
        _, robot = self.serve()
        self.assertIsNone(robot.belief("door/"))
        robot.observe("door/30", "open", sync=False)
        id = robot.observe("door/30", "geöffnet")
        fact = robot.belief("door/3", prefix=True)
        self.assertEqual((fact.id, fact.topic, fact.payload.decode()), (id, "door/30", "geöffnet"))
        self.assertEqual((fact.name, fact.observer, fact.latest, fact.state), ("r1", robot.status()["id"], True, None))
        self.assertIsNone(robot.belief("door/3", exact=True))
        self.assertEqual((fact.late, int(fact.seq_hex, 16), len(fact.seq_hex)), (False, fact.seq, 16))

    def test_a_topic_ends_at_a_slash(self):
        _, robot = self.serve()
        topics = ["pose/r1", "pose/r1/arm", "pose/r12"]
        for topic in topics:
            robot.send("r1", topic, "", lifetime=600)
            robot.observe(topic, "")
        for topic, options, count in [("pose/r1", {}, 2), ("pose/r1", {"exact": True}, 1), ("pose/r1", {"prefix": True}, 3), ("pose/", {}, 3)]:
            with self.subTest(topic=topic, **options):
                self.assertEqual(robot.belief(topic, **options).topic, topics[count - 1])
                self.assertEqual([f.topic for f in robot.inbox(topic, follow=False, **options)], topics[:count])
                self.assertEqual([f.topic for f in robot.watch(topic, follow=False, select="broadcasts", **options)], topics[:count])

    def test_any_bytes_come_back(self):
        _, robot = self.serve()
        payload = bytes(range(256)) * 4
        robot.observe(b"\xff\x00\xc3", bytearray(payload))
        fact = robot.belief(b"\xff", prefix=True)
        self.assertEqual(fact.payload, payload)
        self.assertEqual(robot.belief(fact.topic, exact=True).id, fact.id)
        self.assertRaises(TypeError, robot.observe, "count", 5)

    def test_batches_larger_than_a_request(self):
        _, robot = self.serve()
        self.assertEqual(robot.observe_many([]), [])
        facts = [("", b"")] * 30_000 + [(f"big/{i}", bytes([i % 256]) * 1024) for i in range(1200)]
        ids = robot.observe_many(iter(facts))
        stored = list(robot.watch(follow=False))
        self.assertEqual([fact.id for fact in stored], ids)
        self.assertEqual([(fact.topic, fact.payload) for fact in stored], facts)

    def test_a_failed_batch_tells_what_was_stored(self):
        _, robot = self.serve(max_facts=700)
        error = self.refusal("full", robot.observe_many, ((f"t/{i}", bytes(1024)) for i in range(1000)))
        self.assertGreater(len(error.ids), 600)
        self.assertEqual([fact.id for fact in robot.watch(follow=False)], error.ids)

    def test_watch_resumes_across_a_restart(self):
        service, robot = self.serve()
        robot.observe("a/1", "old")
        with robot.watch("a/", from_now=True) as stream:
            robot.observe_many([("a/1", "first"), ("b/1", "other"), ("a/1", "second")])
            self.assertEqual(next(stream).payload, b"first")
        self.assertEqual(list(stream), [])
        with robot.watch("a/", after=stream.cursor) as stream:
            self.assertEqual(next(stream).payload, b"second")
            service.stop()
            for _ in range(2):
                self.assertRaises(tines.Unavailable, next, stream)
        service.start()
        robot.observe("a/2", "third")
        self.assertEqual([fact.payload for fact in robot.watch("a/", after=stream.cursor, follow=False)], [b"third"])
        self.assertEqual([fact.payload for fact in robot.watch("a/", latest=True, follow=False)], [b"second", b"third"])

    def test_mail(self):
        address = free_address()
        _, base = self.serve("base", links=[{"kind": "udp", "listen": address}])
        _, rover = self.serve("r7", links=[{"kind": "udp", "listen": free_address(), "peers": [address]}])
        eventually(lambda: any(robot.get("name") == "r7" for robot in base.status()["robots"]))
        base.observe("task/none", "not mail")
        id = base.send("r7", "task/goto", "dock 2", lifetime=600, copies=4)
        with rover.inbox() as inbox:
            order = next(inbox)
        self.assertEqual((order.id, order.payload, order.state, order.lifetime_ms), (id, b"dock 2", "ready", 600_000))
        self.assertEqual(base.message(id, wait=True).state, "delivered")
        self.assertEqual(list(rover.inbox(after=order.cursor, follow=False)), [])

    def test_an_order_is_taken_once_whatever_its_cursor(self):
        _, base = self.serve("base")
        base.send("base", "task", "first", lifetime=600)
        [order] = base.inbox(follow=False)
        place = tines.Place()
        self.assertTrue(place.take(order))
        place = tines.Place(str(place) + "\r\n")
        self.assertEqual(list(base.inbox(after=place.cursor, follow=False)), [])
        self.assertFalse(place.take(order._replace(cursor="7")))
        self.assertEqual(tines.Place(str(place)).cursor, "7")
        self.assertTrue(place.take(order._replace(state=None)))

    def test_a_place_is_bounded_and_reads_a_bare_cursor(self):
        _, robot = self.serve()
        order = robot.message(robot.send("r1", "task", "go", lifetime=600))
        orders = [order._replace(id=f"{i:016x}" * 2) for i in range(4097)]
        place = tines.Place("42\n")
        self.assertEqual(place.cursor, "42")
        self.assertTrue(all(map(place.take, orders)))
        self.assertEqual([place.take(orders[1]), place.take(orders[0])], [False, True])
        self.assertRaises(ValueError, tines.Place, "42 43")

    def test_a_damaged_place_is_refused(self):
        text = "042 19ade1f2 00000000000000ab"  # as the Go client writes it
        for saved in text, "\ufeff" + text.upper() + "\r\n":
            self.assertEqual(str(tines.Place(saved)), text)
        self.assertEqual([tines.Place(bare).cursor for bare in ("", "0\n", "42", "42\r\n")], ["0", "0", "42", "42"])
        for i in range(1, len(text)):
            for damaged in text[:i], text[:i] + "7" + text[i + 1:]:
                if damaged != text:
                    self.assertRaisesRegex(ValueError, "delete it", tines.Place, damaged)

    def test_an_order_that_lapses_while_the_reader_is_busy(self):
        _, robot = self.serve()
        ids = [robot.send("r1", "task", "", lifetime=seconds) for seconds in (600, 1, 600)]
        with robot.inbox(follow=False) as inbox, robot.watch(select="mail", follow=False) as mail:
            self.assertEqual(next(inbox).id, ids[0])
            eventually(lambda: robot.message(ids[1]).age_ms > 1100)
            self.assertEqual([(f.id, f.age_ms > 1000) for f in inbox], [(ids[2], True)])
            self.assertEqual([f.state for f in mail], ["ready", "expired", "ready"])

    def test_only_a_past_reading_of_this_clock_adds_to_an_age(self):
        order = {"id": "", "observer": "", "topic": "", "payload": "", "seq": 1, "cursor": "5", "age_ms": 13, "lifetime_ms": 2000, "state": "ready"}
        now = 100_000
        for first, second, ages in [(now, now - 1987, [2000]), (now, now - 1988, []), (None, None, [13]), (now, now + 9000, [13]), (5, 6, [13])]:
            with self.subTest(first=first, second=second), mock.patch("tines._boot_ms", return_value=now):
                path = os.path.join(self.folder, f"{first}-{second}")
                responses = [{"facts": [], "caught_up": False, "boot_ms": first}, {"facts": [order], "caught_up": True, "boot_ms": second}]
                with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as pool:
                    listener.bind(path)
                    listener.listen()
                    pool.submit(answer, listener, responses)
                    inbox = tines.Client(path, timeout=30).inbox(follow=False)
                    self.assertEqual(([f.age_ms for f in inbox], inbox.cursor), (ages, "9"))

    def test_mail_that_never_arrives(self):
        _, robot = self.serve()
        id = robot.send(STRANGER, "task", "go", lifetime=600)
        self.assertEqual(robot.message(id).state, "waiting")
        self.assertIn(robot.cancel(id).state, ("cancelling", "cancelled"))
        brief = robot.send(STRANGER, "task", "go", lifetime=0.05)
        self.assertEqual(robot.message(brief, wait=True).state, "unconfirmed")

    def test_errors_name_their_cause(self):
        _, robot = self.serve()
        self.assertIn("1024", str(self.refusal("too_large", robot.observe, "t", bytes(1025))).replace(",", ""))
        self.assertIn("at most", str(self.refusal("bad_request", robot.observe_many, [("t", bytes(1 << 20))])))
        self.refusal("not_allowed", robot.observe, "$tines/node", "")
        self.refusal("not_found", robot.send, "nobody", "t", "", lifetime=1)
        self.refusal("not_found", robot.message, STRANGER)
        self.refusal("bad_request", robot.watch, after="yesterday")
        self.refusal("bad_request", robot.send, STRANGER, "t", "", lifetime=-1)
        missing = os.path.join(self.folder, "none")
        self.assertIn(missing, str(self.refusal("unavailable", tines.Client(missing).status)))
        self.assertEqual(list(robot.watch(select="archive", follow=False)), [])

    def test_a_timeout_leaves_no_stale_response(self):
        _, robot = self.serve()
        id = robot.send(STRANGER, "task", "go", lifetime=600)
        robot.timeout = 0.05
        self.assertRaises(tines.Unavailable, robot.message, id, wait=True)
        robot.timeout = 30
        self.assertEqual(robot.status()["name"], "r1")

    def test_threads_share_a_client(self):
        _, robot = self.serve()

        def round_trip(i):
            return robot.observe(f"t/{i}", str(i), sync=False) == robot.belief(f"t/{i}", exact=True).id

        with ThreadPoolExecutor(8) as pool:
            self.assertTrue(all(pool.map(round_trip, range(400))))

    def test_default_socket(self):
        own = os.path.join(self.folder, "tines", "sock")
        os.mkdir(os.path.dirname(own))
        open(own, "w").close()
        with mock.patch.dict(os.environ, {"XDG_STATE_HOME": self.folder}, clear=True):
            self.assertEqual(tines.Client().path, own)
            os.environ["TINES_SOCKET"] = "elsewhere"
            self.assertEqual(tines.Client().path, "elsewhere")
