package robot

import (
	"fmt"
	"go/build"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
	"github.com/tines/tines/store/logstore"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

func openLog(t *testing.T, disk *memdisk.Disk) *logstore.Log {
	log := must.Get(logstore.Open("log", logstore.Options{Disk: disk}))
	t.Cleanup(func() { log.Close() })
	return log
}

func someConfig() Config {
	someone, _ := testTrust()
	return Config{Key: someone.key}
}

func noPause() tines.Tick { return 0 }

func TestARobotDoesNoIOAndReadsNoClock(t *testing.T) {
	pkg := must.Get(build.ImportDir(".", 0))
	for _, name := range []string{"os", "net", "io", "syscall", "sync", "context", "crypto/rand"} {
		if slices.Contains(pkg.Imports, name) {
			t.Errorf("it imports %s", name)
		}
	}
	forbidden := regexp.MustCompile(`time\.(Now|Since|After|Sleep|New\w+)\(|\tgo `)
	for _, file := range pkg.GoFiles {
		if use := forbidden.Find(must.Get(os.ReadFile(file))); use != nil {
			t.Errorf("%s has %q", file, use)
		}
	}
}

func TestADefaultBoundThatIsNewTrimsNothing(t *testing.T) {
	disk, cfg := memdisk.New(32<<20), someConfig()
	log := openLog(t, disk)
	for seq := range uint64(8000) { // a quarter of the disk, with no meta record
		must.Get(log.Put(&store.Record{Obs: tines.Observation{Observer: tines.NodeID{1}, Seq: seq, Topic: []byte("pose"), Payload: make([]byte, 1000)}}))
	}
	var bounds []int64
	for range 2 {
		must.Do(log.Close())
		log = openLog(t, disk)
		r := must.Get(New(0, cfg, Host{Log: log}))
		if _, err := r.Write(0, noPause, slices.Repeat([]client.Draft{{Topic: []byte("pose"), Payload: make([]byte, 1000)}}, 500)...); err != nil {
			t.Fatal(err)
		}
		st := r.Status(0, noPause).Store
		if st.Trimmed != 0 {
			t.Errorf("trimmed %d", st.Trimmed)
		}
		bounds = append(bounds, st.MaxBytes)
	}
	if bounds[0] != bounds[1] {
		t.Errorf("the bound crept from %d to %d", bounds[0], bounds[1])
	}
}

// frames is a transport that only hears.
type frames [][]byte

func (f *frames) MTU(tines.Addr) int            { return wire.MaxFrame }
func (f *frames) Send(tines.Addr, []byte) error { return nil }

func (f *frames) Poll() (e transport.Event, ok bool) {
	if len(*f) == 0 {
		return e, false
	}
	e, *f = transport.Event{Kind: transport.Frame, Frame: (*f)[0]}, (*f)[1:]
	return e, true
}

func TestKeysAreLearntOnlyFromFactsThatAreStored(t *testing.T) {
	var heard frames
	for i := range 1000 {
		f := wire.Frame{Tag: wire.TagObs, From: tines.NodeID{1}, Obs: tines.Observation{Topic: []byte(topicKey), Payload: make([]byte, 32)}}
		copy(f.Obs.Observer[:], fmt.Sprint(i))
		heard = append(heard, f.Append(nil))
	}
	cfg := someConfig()
	cfg.MaxFacts = 100
	r := must.Get(New(0, cfg, Host{Log: openLog(t, memdisk.New(32<<20)), Transport: &heard}))
	for len(heard) > 0 {
		r.Poll(0)
	}
	if learnt := len(r.trust.announced); learnt < 50 || learnt > 100 {
		t.Errorf("learnt %d keys", learnt)
	}
}

func TestALogWithNoMemoIsReadFromACursor(t *testing.T) {
	log := openLog(t, memdisk.New(32<<20))
	var keys []store.Key
	for seq := range uint64(3) {
		keys = append(keys, must.Get(log.Put(&store.Record{Obs: tines.Observation{Seq: seq, Topic: []byte("door")}})))
	}
	reader := must.Get(must.Get(Inspect(0, log)).NewReader(0, client.Query{After: client.Cursor(keys[0])}, true))
	if got := must.Get(reader.Next(0, nil)).Facts; len(got) != 2 {
		t.Errorf("got %d facts", len(got))
	}
}

func TestAPeerThatIsTooOldOrTooNewIsNamed(t *testing.T) {
	peer := tines.NodeID{1}
	greeting := func(hello packet.Hello) []byte {
		// What follows another version's Hello need not parse.
		return append(hello.Append(append(wire.AppendHeader(nil, wire.TagPacket, &peer), 0)), 0xff)
	}
	for _, c := range []struct {
		frame []byte
		code  string
	}{
		{append(wire.AppendHeader(nil, 64, &peer), 0), "old_peer"}, // the first release
		{greeting(packet.Hello{Version: packet.OldestVersion - 1}), "old_peer"},
		{greeting(packet.Hello{Oldest: packet.Version + 1, Version: packet.Version + 2}), "new_peer"},
	} {
		r := must.Get(New(0, someConfig(), Host{Log: openLog(t, memdisk.New(32<<20)), Transport: &frames{c.frame}}))
		r.Poll(0)
		problems := r.Status(0, noPause).Problems
		if len(problems) != 1 || problems[0].Code != c.code || !strings.Contains(problems[0].Text, peer.String()) {
			t.Errorf("got %v, want %s", problems, c.code)
		}
	}
}

func TestAPeerThatAcknowledgesNothingIsAProblem(t *testing.T) {
	hello := packet.Hello{Oldest: packet.OldestVersion, Version: packet.Version}
	heard := frames{hello.Append(append(wire.AppendHeader(nil, wire.TagPacket, &tines.NodeID{1}), 0))}
	r := must.Get(New(0, someConfig(), Host{Log: openLog(t, memdisk.New(32<<20)), Transport: &heard}))
	var now tines.Tick
	clock := func() tines.Tick { return now }
	for ; len(r.Status(now, clock).Problems) == 0 && now < 60_000; now += 100 {
		r.Poll(now)
	}
	if problems := r.Status(now, clock).Problems; now < unansweredFor || len(problems) != 1 || problems[0].Code != "no_answer" {
		t.Errorf("got %v after %d ms", problems, now)
	}
}
