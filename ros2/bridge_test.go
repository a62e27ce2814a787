package ros2_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/ros2"
	"github.com/tines/tines/ros2/msg"
)

var (
	report = ros2.Share{Topic: "/report", Mode: ros2.Every}
	odom   = ros2.Share{Topic: "/odom", Mode: ros2.Latest}
)

// pair is two robots in range, of which the first shares topics.
func pair(t *testing.T, shares ...ros2.Share) (a, b *robot) {
	t.Parallel()
	a = newRobot(t, "a", shares...).start().bridge()
	return a, newRobot(t, "b").start(a).bridge()
}

func numbers(from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, strconv.Itoa(i))
	}
	return all
}

func TestEveryMessageIsPublishedOnce(t *testing.T) {
	a, b := pair(t, report)
	talker := a.publisher("/report", stringType)
	talker.send(numbers(0, 1500)...)
	b.awaitFacts("ros2/every/", 1500)
	b.bridge()
	listener := b.subscriber("/tines/a/report", stringType)
	b.expect(listener, numbers(0, 1500)...)

	b.stopBridge()
	talker.send("1500")
	b.awaitFacts("ros2/every/", 1501)
	a.bridge()
	b.bridge()
	b.expect(listener, numbers(0, 1501)...)

	b.locked(func() { listener.stuck = true })
	talker.send("1501")
	b.awaitLog("messages are waiting")
	b.start(a)
	talker.send("1502")
	b.locked(func() { listener.stuck = false })
	b.expect(listener, numbers(0, 1503)...)
	a.awaitFacts("ros2/", 1503+1)
}

// The subscriber comes while messages flow, so the bridge reads the store and the watch at once.
func TestCatchingUpUnderLoadRepeatsNothing(t *testing.T) {
	a, b := pair(t, report)
	talker := a.publisher("/report", stringType)
	var listener *endpoint
	for i := range 300 {
		talker.send(numbers(10*i, 10*i+10)...)
		switch i {
		case 50:
			listener = b.subscriber("/tines/a/report", stringType)
		case 150, 220:
			b.bridge()
		}
		time.Sleep(2 * time.Millisecond)
	}
	b.expect(listener, numbers(0, 3000)...)
}

func TestANewLogStartsAfresh(t *testing.T) {
	a, b := pair(t, report)
	talker, listener := a.publisher("/report", stringType), b.subscriber("/tines/a/report", stringType)
	talker.send("old")
	b.expect(listener, "old")
	for _, r := range []*robot{a, b} {
		r.stopService()
		r.check(os.Remove(r.serviceCfg.LogPath))
	}
	b.start(a.start())
	talker.send("new")
	b.expect(listener, "old", "new")
}

func TestAnOrderIsPublishedOnceAfterAWipedLog(t *testing.T) {
	t.Parallel()
	a, b := newRobot(t, "a").start(), newRobot(t, "b").start().bridge()
	inbox := b.subscriber("/tines/mail/inbox", stringType)
	send := func(text string) {
		_, err := a.Send(t.Context(), b.service.ID().String(), time.Hour, []byte("task"), []byte(text))
		a.check(err)
	}
	send("first")
	a.stopService()
	beforeReceipt, err := os.ReadFile(a.serviceCfg.LogPath)
	a.check(err)
	a.start(b)
	b.awaitText(inbox, "first")

	for i, restart := range []func() *robot{func() *robot { return b }, b.bridge} {
		a.stopService()
		b.stopService()
		a.check(os.WriteFile(a.serviceCfg.LogPath, beforeReceipt, 0o600))
		b.check(os.Remove(b.serviceCfg.LogPath))
		a.start(restart().start())
		b.awaitFacts("task", 1)
		text := fmt.Sprint("round ", i)
		send(text)
		b.awaitText(inbox, text)
		if got := inbox.got(); len(got) != 2+i {
			t.Fatalf("published %q", got)
		}
	}
}

func TestAnOrderThatWasHeldBackIsPublishedOnce(t *testing.T) {
	t.Parallel()
	a, b := newRobot(t, "a").start(), newRobot(t, "b")
	send := func(text string) {
		id, err := a.Send(t.Context(), b.service.ID().String(), time.Hour, []byte("task"), []byte(text))
		a.check(err)
		_, err = a.Await(t.Context(), id)
		a.check(err)
	}
	inbox := b.start(a).bridge().subscriber("/tines/mail/inbox", stringType)
	send("before the reboot")
	b.awaitText(inbox, "before the reboot")
	b.stopBridge()
	send("held back")
	a.stopService()

	b.stopService()
	time.Sleep(300 * time.Millisecond) // a peer cannot measure a reboot that takes no time
	b.clock.reboots++
	b.start().bridge().expect(inbox, inbox.got()[0])
	a.start(b)
	b.awaitText(inbox, "held back")
	once := inbox.got()[:2]
	b.expect(inbox, once...)
	b.bridge().expect(inbox, once...)
}

func TestAnOrderThatLapsesBehindAnotherIsNotPublished(t *testing.T) {
	t.Parallel()
	a := newRobot(t, "a").start()
	inbox := a.subscriber("/tines/mail/inbox", stringType)
	inbox.delay = 1100 * time.Millisecond
	letter := func(text string, lifetime time.Duration) client.Draft {
		return client.Letter("a", lifetime, []byte("task"), []byte(text))
	}
	_, err := a.Client.Write(t.Context(), letter("first", time.Hour), letter("brief", time.Second), letter("last", time.Hour))
	a.check(err)
	a.bridge().awaitText(inbox, "last")
	if got := inbox.got(); len(got) != 2 {
		t.Fatalf("published %q", got)
	}
}

// copyOut returns the facts that a bridge stores for some messages.
func copyOut(t *testing.T, share ros2.Share, typ ros2.Type, text string) (schema, message client.Fact) {
	r := newRobot(t, "a", share).start().bridge()
	r.publisher(share.Topic, typ).send(text)
	facts := r.awaitFacts("ros2/", 2)
	return facts[0], facts[1]
}

func TestMessagesWaitForTheirType(t *testing.T) {
	a, b := pair(t)
	schema, message := copyOut(t, report, stringType, "gas")
	if string(message.Payload) != string(msg.String("gas")) {
		t.Errorf("a message is stored as %q", message.Payload)
	}
	listener := b.subscriber("/tines/a/report", stringType)
	a.observe(string(message.Topic), message.Payload)
	a.observe(string(message.Topic), []byte{1})
	a.observe(string(schema.Topic), []byte(strings.Replace(string(schema.Payload), "String", "Float64", 1)))
	b.awaitLog("fact ignored")
	b.awaitFacts("ros2/", 3)
	b.expect(listener)
	a.observe(string(schema.Topic), schema.Payload)
	b.expect(listener, "gas")
}

func TestBytesKeepTheirType(t *testing.T) {
	a, b := pair(t, report)
	v1, v2 := stringType, stringType
	v1.Hash, v2.Hash = "RIHS01_"+strings.Repeat("1", 64), "RIHS01_"+strings.Repeat("2", 64)
	newer, asBytes := b.subscriber("/tines/a/report", v2), b.subscriber("/tines/a/report", bytesType)
	a.publisher("/report", v1).send("text")
	a.publisher("/report", bytesType).send("bytes")
	b.awaitLog("another definition")
	b.expect(asBytes, "bytes")
	b.expect(newer)
	newer.close()
	b.expect(b.subscriber("/tines/a/report", v1), "text")
}

func TestLatestNeverGoesBack(t *testing.T) {
	t.Parallel()
	schema, message := copyOut(t, odom, stringType, "")
	a, b := newRobot(t, "a").start(), newRobot(t, "b").start().bridge()
	a.observe(string(schema.Topic), schema.Payload)
	// The history is under a higher priority, and so comes first; the rest comes youngest first.
	for i, text := range numbers(0, 400) {
		topic := string(message.Topic)
		if i < 200 {
			topic = strings.Replace(topic, "/0/", "/5/", 1)
		}
		_, err := a.WriteNoSync(t.Context(), client.Draft{Topic: []byte(topic), Payload: msg.String(text)})
		a.check(err)
	}
	listener := b.subscriber("/tines/a/odom", stringType)
	a.start(b)
	b.awaitText(listener, "399")
	b.bridge()
	time.Sleep(quiet)
	a.observe(string(message.Topic), msg.String("400"))
	b.awaitText(listener, "400")
	got := listener.got()
	if !slices.IsSortedFunc(got, func(x, y string) int { return strings.Compare(fmt.Sprintf("%3s", x), fmt.Sprintf("%3s", y)) }) {
		t.Errorf("published %v", got)
	}
	listener.close()
	b.expect(b.subscriber("/tines/a/odom", stringType), "400")
	b.awaitFacts("ros2/latest/0/", 1) // since the service trims the history
}

func TestMaxRateKeepsTheLast(t *testing.T) {
	t.Parallel()
	a := newRobot(t, "a", ros2.Share{Topic: "/odom", Mode: ros2.Latest, MaxRate: new(5.0)}).start().bridge()
	talker, began := a.publisher("/odom", stringType), time.Now()
	for _, text := range numbers(0, 200) {
		talker.send(text)
		time.Sleep(3 * time.Millisecond)
	}
	var last client.Fact
	a.eventually("the last is stored", func() bool {
		for _, last = range a.facts("ros2/latest/") {
		}
		return string(last.Payload) == string(msg.String("199"))
	})
	if stored, limit := last.Seq-a.facts("ros2/type/")[0].Seq, 2+5*time.Since(began).Seconds(); float64(stored) > limit {
		t.Errorf("stored %d, over the limit of %.1f", stored, limit)
	}
}

func TestPriorityHoldsOnACarrierWithNoBridge(t *testing.T) {
	t.Parallel()
	a := newRobot(t, "a", report, ros2.Share{Topic: "/alarm", Mode: ros2.Every, Priority: 9}).start().bridge()
	a.publisher("/alarm", stringType).send("fire", "flood")
	a.awaitFacts("ros2/every/", 2)
	a.publisher("/report", stringType).send(numbers(0, 1000)...)
	carrier := newRobot(t, "carrier").start(a)
	carrier.awaitFacts("ros2/every/", 1002)
	a.stopBridge()
	a.stopService()
	arrivals := newRobot(t, "b").start(carrier).awaitFacts("ros2/every/", 1002)
	// The rest of the first frame may be anything of the same robot.
	if n := slices.IndexFunc(arrivals, func(f client.Fact) bool { return string(f.Payload) == string(msg.String("fire")) }); n > 200 {
		t.Errorf("the oldest alarm came after %d reports", n)
	}
}

// loseAnswer relays a socket, but hangs up once in place of the answer to a batch.
func loseAnswer(r *robot, lost *atomic.Bool) string {
	target := r.cfg.SocketPath
	relay, err := net.Listen("unix", target+"2")
	r.check(err)
	r.Cleanup(func() { relay.Close() })
	serve := func(down net.Conn) {
		defer down.Close()
		up, err := net.Dial("unix", target)
		if err != nil {
			return
		}
		go func() { _, _ = io.Copy(up, down); up.Close() }()
		for size := make([]byte, 4); ; {
			if _, err := io.ReadFull(up, size); err != nil {
				return
			}
			body, _ := io.ReadAll(io.LimitReader(up, int64(binary.LittleEndian.Uint32(size))))
			if strings.Contains(string(body), "ObserveBatch") && lost.CompareAndSwap(false, true) {
				return
			}
			_, _ = down.Write(append(size, body...))
		}
	}
	go func() {
		for down, err := relay.Accept(); err == nil; down, err = relay.Accept() {
			go serve(down)
		}
	}()
	return target + "2"
}

func TestALostAnswerAddsNoObservation(t *testing.T) {
	t.Parallel()
	a := newRobot(t, "a", report).start()
	var lost atomic.Bool
	a.cfg.SocketPath = loseAnswer(a, &lost)
	talker := a.bridge().publisher("/report", stringType)
	for round := 1; round <= 3; round++ {
		talker.send("same", "same", "same")
		a.eventually("an answer is lost", lost.Load)
		talker.send("end")
		a.eventually("the round is stored", func() bool {
			facts := a.facts("ros2/every/")
			return len(facts) >= 4*round && string(facts[len(facts)-1].Payload) == string(msg.String("end"))
		})
		time.Sleep(quiet)
		a.awaitFacts("ros2/every/", 4*round)
		lost.Store(false)
	}
}

func TestRobotsWithOneNameStayApart(t *testing.T) {
	t.Parallel()
	b := newRobot(t, "b").start().bridge()
	var listeners []*endpoint
	for _, name := range []string{"r-1", "R.1"} {
		r := newRobot(t, name, report).start(b).bridge()
		r.publisher("/report", stringType).send(name)
		listeners = append(listeners, b.subscriber("/tines/id_"+r.service.ID().String()+"/report", stringType))
	}
	b.expect(listeners[0], "r-1")
	b.expect(listeners[1], "R.1")
}

func TestPlainTopics(t *testing.T) {
	a, b := pair(t)
	door3 := b.subscriber("/tines/facts/door/X_3", bytesType)
	receipts := a.subscriber("/tines/receipts", bytesType)
	a.publisher("/tines/facts/door/X_3", bytesType).send("open")
	b.expect(door3, "open")
	peer, id := b.service.ID(), a.facts("door/3")[0].ID
	a.awaitText(receipts, string(peer[:])+string(id[:]))

	a.observe("door/30", []byte("another door"))
	_, err := a.Send(t.Context(), "b", time.Minute, []byte("door/3"), []byte("mail"))
	a.check(err)
	b.open(ros2.Endpoint{Publishes: true, Bridge: true, Channel: ros2.Channel{Topic: "/tines/facts/door/X_3", Type: bytesType}}).send("echo")
	b.awaitFacts("door/", 3)
	b.expect(door3, "open")

	for name, complaint := range map[string]string{"Xray": "is spelt /tines/facts/X58ray", "ros2/every": "the bridge's own", "X24tines/node": "reserved"} {
		a.publisher("/tines/facts/"+name, bytesType).send("x")
		a.awaitLog(complaint)
	}
	a.publisher("/tines/facts/typed", stringType).send("x")
	a.awaitLog("must be " + msg.BytesType)
	a.awaitFacts("", 2)
}

func TestPrefixesLimitPlainTopics(t *testing.T) {
	t.Parallel()
	a := newRobot(t, "a").start()
	a.cfg.ReadFacts, a.cfg.WriteFacts = []string{"door"}, []string{}
	a.observe("door", []byte("open"))
	a.observe("secret", []byte("x"))
	secret := a.bridge().subscriber("/tines/facts/secret", bytesType)
	a.publisher("/tines/facts/door", bytesType).send("shut")
	a.awaitLog("write_facts")
	a.expect(a.subscriber("/tines/facts/door", bytesType), "open")
	a.expect(secret)
}

func TestMail(t *testing.T) {
	a, b := pair(t)
	a.cfg.SendMail = []string{"task/"}
	a.eventually("b is known", func() bool { _, err := a.Resolve(t.Context(), "b"); return err == nil })
	sent := a.bridge().subscriber("/tines/mail/sent", stringType)
	letter := func(to, topic, rest string) string {
		return fmt.Sprintf(`{"to": %q, "topic": %q, "lifetime_ms": 60000, %s}`, to, topic, rest)
	}
	a.publisher("/tines/mail/send", stringType).send(letter("nobody", "task/1", `"text": ""`), letter("b", "task/2", `"hex": "ff00"`),
		letter("b", "halt", `"text": ""`), letter("b", "task/3", `"txet": ""`), letter(strings.Repeat("7", 32), "task/4", `"text": "carried"`))
	a.awaitText(sent, "task/1", "refused", "no robot named")
	a.awaitText(sent, "task/2", `"to":"b"`, "delivered")
	a.awaitText(sent, "halt", "refused", "send_mail")
	a.awaitText(sent, "refused", "txet: unknown key")
	a.awaitText(sent, "task/4", "handed_on")

	inbox := b.bridge().subscriber("/tines/mail/inbox", stringType)
	b.awaitText(inbox, `"from":"a"`, `"topic":"task/2"`, `"hex":"ff00"`)
	b.bridge().expect(inbox, inbox.got()[0])
	b.publisher("/tines/mail/send", stringType).send(letter("a", "task/5", `"text": ""`))
	b.awaitLog("send_mail")
}

func TestFaultsAreReported(t *testing.T) {
	t.Parallel()
	a := newRobot(t, "a", report).bridge()
	diagnostics := a.subscriber("/diagnostics", ros2.Type{Name: msg.DiagnosticsType})
	a.awaitText(diagnostics, "cannot reach the tines service")
	a.publisher("/report", stringType).send(strings.Repeat("x", 1015), strings.Repeat("x", 1016), strings.Repeat("x", 2000))
	a.start().awaitFacts("ros2/every/", 1)
	a.awaitText(diagnostics, "tines: /report", "too large", "2009 bytes")

	// An open link that hears a keyed robot has a fault, and a cut frame is dropped.
	keyed := newRobot(t, "keyed")
	keyed.keyed = true
	keyed.start(a)
	a.awaitLog("the service has a problem")
	status, err := a.Status(t.Context())
	a.check(err)
	a.awaitText(diagnostics, "tines: link", status.Links[0].Problems[0].Code)
	radio, err := net.Dial("udp", a.serviceCfg.Links[0].UDP.Listen)
	a.check(err)
	defer radio.Close()
	a.eventually("a frame is dropped", func() bool {
		_, _ = radio.Write(append([]byte{1, 1}, "0123456789abcdef!"...))
		return strings.Contains(a.logged(), "dropped frames")
	})
	a.awaitText(diagnostics, "dropped frames: ")

	a.stopBridge()
	a.awaitLog(`"message too large" topic=/report count=2`)
}

func TestOneBridgeToAState(t *testing.T) {
	t.Parallel()
	a := newRobot(t, "a").start().bridge()
	a.awaitLog("connected")
	if err := ros2.Run(t.Context(), a.cfg, new(graph), ros2.Options{}); err == nil || !strings.Contains(err.Error(), "another tines-ros2") {
		t.Errorf("a second bridge: %v", err)
	}
}
