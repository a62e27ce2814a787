//go:build cyclone

package rig

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tines/tines/ros2/msg"
)

const (
	shareBoth = `{"share": [{"topic": "/report", "mode": "every", "priority": 5}, {"topic": "/odom", "mode": "latest"}]}`
	reports   = "ros2/every/"
)

var hash = "RIHS01_" + strings.Repeat("ab", 32)

func TestPublishedApartArrivesEqual(t *testing.T) {
	s := newSite(t)
	a, b := s.robot("rover-1", shareBoth), s.robot("base", shareBoth)
	listener := b.node("sub rt/tines/rover_1/report string r", "sub rt/tines/rover_1/odom survey r "+hash)
	talker := a.node("pub rt/report string r", "pub rt/odom survey r "+hash, "wait rt/report", "wait rt/odom",
		"send rt/report gas", "send rt/report ", "send rt/report crème", "send rt/odom first", "send rt/odom second one")
	newest := talker.await("^sent rt/odom (second.*)")
	a.awaitFacts(reports, 3)
	a.awaitFacts("ros2/type/", 2)
	if early := b.facts("ros2/"); len(early) > 0 {
		t.Fatalf("the robots were not apart: %v", early)
	}

	s.meet(a, b)
	listener.expect("rt/tines/rover_1/report", "gas", "", "crème")
	listener.expect("rt/tines/rover_1/odom", newest)
	listener.await("^writer rt/tines/rover_1/odom rig::msg::dds_::Survey_ typehash=" + hash + ";")

	late := b.node("sub rt/tines/rover_1/odom survey rt")
	late.expect("rt/tines/rover_1/odom", newest)
	late.quit()
	listener.quit()
	b.node("sub rt/tines/rover_1/odom survey r").expect("rt/tines/rover_1/odom", newest)
}

func TestRestartsNeitherSkipNorRepeat(t *testing.T) {
	s := newSite(t)
	a, b := s.robot("a", shareBoth), s.robot("b", shareBoth)
	s.meet(a, b)
	atA := a.node("sub rt/tines/b/report string r", "pub rt/report string rt", "send rt/report a1")
	atB := b.node("sub rt/tines/a/report string r", "pub rt/report string rt", "send rt/report b1")
	atB.expect("rt/tines/a/report", "a1")
	atA.expect("rt/tines/b/report", "b1")

	b.bridge.stop()
	atA.do("send rt/report a2")
	atB.do("send rt/report b2")
	b.awaitFacts(reports, 3)
	b.startBridge(shareBoth)
	atB.expect("rt/tines/a/report", "a1", "a2")

	a.service.stop()
	a.bridge.await("waiting for the service")
	atA.do("send rt/report a3")
	atA.await("^sent rt/report a3")
	a.startService()
	atB.expect("rt/tines/a/report", "a1", "a2", "a3")
	atA.expect("rt/tines/b/report", "b1", "b2")

	time.Sleep(quiet)
	a.bridge.signal(syscall.SIGKILL)
	a.startBridge(shareBoth)
	atA.do("send rt/report a4")
	atB.await("^got rt/tines/a/report a4")
	time.Sleep(quiet)
	atB.expect("rt/tines/a/report", "a1", "a2", "a3", "a4")
	atA.expect("rt/tines/b/report", "b1", "b2")
	for _, m := range []*machine{a, b} {
		m.awaitFacts(reports, 6)
		m.awaitFacts("ros2/type/", 2)
	}
}

func TestEveryKindOfPublisherCountsOnce(t *testing.T) {
	s := newSite(t)
	a := s.robot("a", shareBoth)
	for i, qos := range []string{"-", "t", "r", "rt"} {
		p := a.node("pub rt/report string " + qos)
		s.eventually("a reader for "+qos, func() bool { return len(p.find("^reader rt/report ")) == i+1 })
		p.do("wait rt/report", "send rt/report "+qos)
		a.awaitFacts(reports, i+1)
	}
	a.nodeAt("0", "localhost", "pub rt/report survey rt", "send rt/report another type")
	a.awaitFacts("ros2/type/", 2)
	time.Sleep(quiet)
	a.awaitFacts(reports, 5)
}

func TestFindsCycloneOnItsDefaults(t *testing.T) {
	a := newSite(t).robot("a", shareBoth)
	a.start(nil, "cyclone")
	a.awaitFacts(reports, 1)
	if text, err := msg.ParseString(a.facts(reports)[0].Payload); text != "from cyclone" {
		t.Errorf("stored %q, %v", text, err)
	}
}

func TestDDSStaysOnTheMachine(t *testing.T) {
	s := newSite(t)
	a, b, laptop := s.robot("a", shareBoth), s.robot("b", shareBoth), s.machine("laptop")
	s.meet(a, b, laptop)
	commands := []string{"sub rt/tines/a/report string rt", "pub rt/report string rt", "send rt/report laptop", "pub rt/tines/facts/x bytes rt", "send rt/tines/facts/x y"}
	browsing, direct := laptop.node(commands...), laptop.nodeAt("0", b.address, commands...)
	a.node("pub rt/report string rt", "send rt/report a")
	b.node("sub rt/tines/a/report string r").expect("rt/tines/a/report", "a")
	browsing.await("^reader rt/tines/a/report ") // so the robots' own nodes are within its reach
	time.Sleep(quiet)
	for _, p := range []*process{browsing, direct} {
		if seen := p.find("^participant enclave=/;|tines=bridge|^got "); seen != nil {
			t.Errorf("the laptop saw %q", seen)
		}
	}
	for _, m := range []*machine{a, b} {
		m.awaitFacts(reports, 1)
		m.awaitFacts("x", 0)
	}
	sockets := 0
	for line := range strings.Lines(s.run("ip", "netns", "exec", b.ns, "ss", "-Hanptu")) {
		if strings.Contains(line, `"tines-ros2"`) {
			sockets++
			if !strings.Contains(line, "%lo:") {
				t.Errorf("not tied to loopback: %s", line)
			}
		}
	}
	if sockets == 0 {
		t.Error("found no socket of the bridge")
	}

	b.bridge.stop()
	b.startBridge(`{"network": true}`)
	browsing.await("^participant enclave=/;")
	b.awaitFacts("x", 2)
}

func TestListedInItsDomain(t *testing.T) {
	s := newSite(t)
	for distro, env := range map[string]string{"humble": "ROS_DISTRO=", "jazzy": "ROS_DISTRO=jazzy"} {
		m := s.robot(distro, shareBoth, "ROS_DOMAIN_ID=42", env)
		elsewhere := m.node()
		p := m.nodeAt("42", "default", "sub ros_discovery_info "+distro+" rt", "pub rt/odom string r")
		p.await("^participant enclave=/;")
		reader, writer := p.await(`^reader rt/odom .* (\w+)$`), p.await(`^writer rt/diagnostics .* (\w+)$`)
		p.await(fmt.Sprintf("^got ros_discovery_info /tines reader=%s.* writer=%s", reader, writer))
		m.bridge.stop()
		p.await("^left enclave=/;")
		if seen := elsewhere.find("^participant"); seen != nil {
			t.Errorf("domain 0 saw %q", seen)
		}
	}
}

func TestPlainTopicsReceiptsAndMail(t *testing.T) {
	s := newSite(t)
	a, b := s.robot("a", `{"send_mail": ["task/"]}`), s.robot("b", `{}`)
	s.meet(a, b)
	// On default settings, the two programs would hear each other without tines.
	atB := b.nodeAt("0", "localhost", "sub rt/tines/facts/door/X_3 bytes r", "sub rt/tines/mail/inbox string r")
	atA := a.node("sub rt/tines/receipts bytes r", "sub rt/tines/mail/sent string r", "pub rt/tines/mail/send string r",
		"pub rt/tines/facts/door/X_3 bytes r", "wait rt/tines/facts/door/X_3", "send rt/tines/facts/door/X_3 open")
	atB.expect("rt/tines/facts/door/X_3", fmt.Sprintf("%x", "open"))
	status, err := b.Status(t.Context())
	s.check(err)
	atA.await(fmt.Sprintf("^got rt/tines/receipts %s%s ", status.ID, b.facts("door/3")[0].ID))

	atA.do("wait rt/tines/mail/send",
		`send rt/tines/mail/send {"to": "b", "topic": "task/goto", "text": "dock 2", "lifetime_ms": 60000}`,
		`send rt/tines/mail/send {"to": "b", "topic": "halt", "text": "", "lifetime_ms": 60000}`)
	id := atB.await(`^got rt/tines/mail/inbox {"id":"(\w+)","from":"a",.*"topic":"task/goto","text":"dock 2"}`)
	atA.await(`^got rt/tines/mail/sent {"id":"` + id + `".*"state":"delivered"`)
	atA.await(fmt.Sprintf("^got rt/tines/receipts %s%s ", status.ID, id))
	atA.await(`^got rt/tines/mail/sent .*"halt".*"state":"refused".*send_mail`)
	a.awaitFacts("door/", 1)
}

func TestDiagnostics(t *testing.T) {
	s := newSite(t)
	a := s.machine("a")
	a.startBridge(shareBoth)
	p := a.node("sub rt/diagnostics diagnostics r", "pub rt/report string r", "wait rt/report")
	p.await(`\[2\|tines: service\|cannot reach the tines service`)
	p.await(`\[1\|tines: /odom\|no publisher found.*ROS_LOCALHOST_ONLY=1`)
	// A String takes nine bytes more than its text.
	for _, size := range []int{300_000, 1024, 1028} {
		p.do("send rt/report " + strings.Repeat("x", size-9))
	}
	a.startService()
	p.await(`\[1\|tines: /report\|message too large: it has 1028 bytes.*\|a\|stored=1\|message too large=2\|largest bytes=300000\]`)
	a.bridge.await(`message too large" topic=/report .*300000 bytes`)
	a.awaitFacts(reports, 1)
}

// A lease is 10 s in Cyclone DDS and 20 s in Fast DDS, and addresses come and go on a robot.
func TestOutlastsSilenceAndANewAddress(t *testing.T) {
	s := newSite(t)
	a := s.robot("a", shareBoth)
	s.ip(a.ns, "address flush dev wlan0")
	s.ip(a.ns, "address add 10.9.9.9/24 dev wlan0")
	p := a.node("pub rt/report string r", "wait rt/report", "send rt/report 1")
	a.awaitFacts(reports, 1)
	s.ip(a.ns, "address flush dev wlan0")
	time.Sleep(25 * time.Second)
	p.do("send rt/report 2")
	a.awaitFacts(reports, 2)
}

func TestAFrozenSubscriberMissesNothing(t *testing.T) {
	s := newSite(t)
	a, b := s.robot("a", shareBoth), s.robot("b", shareBoth)
	s.meet(a, b)
	listener := b.node("sub rt/tines/a/report string rd")
	talker := a.node("pub rt/report string rd", "wait rt/report", "send rt/report 0")
	listener.await("^got ")
	s.check(listener.cmd.Process.Signal(syscall.SIGSTOP))
	want := []string{"0"}
	for i := range 2000 {
		want = append(want, fmt.Sprintf("%0900d", i))
		talker.do("send rt/report " + want[i+1])
	}
	b.bridge.await("messages are waiting")
	s.check(listener.cmd.Process.Signal(syscall.SIGCONT))
	listener.expect("rt/tines/a/report", want...)
}
