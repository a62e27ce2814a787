package service_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	rules "github.com/tines/tines/robot"
	"github.com/tines/tines/service"
)

func TestOriginalProtocol(t *testing.T) {
	c := newWorld(t).robot("a").start().dial()
	to := strings.Repeat("AB", 16)
	for _, step := range [][2]string{
		{`{"kind":"Belief","topic":""}`, `{"kind":"Belief","obs":null}`},
		{`{"kind":"List"}`, `{"kind":"List","observations":[],"truncated":false}`},
		{`{"kind":"Observe","topic":"646F6f72","payload":"","to":null,"lifetime_ms":null,"later":1}`, `{"kind":"Observe","id":"ID"}`},
		{`{"kind":"Belief","topic":"646f"}`, `{"kind":"Belief","obs":{"id":"ID","topic":"646f6f72","payload":""}}`},
		{`{"kind":"List"}`, `{"kind":"List","observations":[{"id":"ID","observer":"ID","topic":"646f6f72","payload":"","to":null,"lifetime_ms":null,"age_ms":NUM,"observed_at":null}],"truncated":false}`},
		{`{"kind":"Observe","topic":"61","payload":"62","to":"` + to + `","lifetime_ms":1000}`, `{"kind":"Observe","id":"ID"}`},
		{`{"kind":"Status"}`, `{"kind":"Status","id":"ID","next_seq":NUM,"stored":NUM}`},
		{`{"kind":"Events"}`, `{"kind":"Events","events":[],"contacts":[],"drops":[]}`},

		{`{"kind":`, `{"kind":"Error","message":"malformed request"...`},
		{``, `{"kind":"Error","message":"malformed request"...`},
		{`{"kind":"status"}`, `{"kind":"Error","message":"malformed request"...status...`},
		{`{"kind":"Observe","topic":"61"}`, `{"kind":"Error","message":"malformed request"...payload: missing...`},
		{`{"kind":"Belief","topic":7}`, `{"kind":"Error","message":"malformed request"...topic: must be a string...`},
		{`"` + strings.Repeat("x", 1<<20) + `"`, `{"kind":"Error","message":"malformed request"...1,048,576...`},
		{`{"kind":"Belief","topic":"abc"}`, `{"kind":"Error","message":"odd-length hex string: 3"...`},
		{`{"kind":"Belief","topic":"az"}`, `{"kind":"Error","message":"invalid hex char: 7a"...`},
		{`{"kind":"Observe","topic":"","payload":"","to":"ab","lifetime_ms":1}`, `{"kind":"Error","message":"to must be a 16-byte NodeId (32 hex chars)"...`},
		{`{"kind":"Observe","topic":"","payload":"","to":"` + to + `"}`, `{"kind":"Error","message":"to and lifetime_ms must be set together"...`},
		{`{"kind":"Observe","topic":"","payload":"","lifetime_ms":5}`, `{"kind":"Error","message":"to and lifetime_ms must be set together"...`},
		{`{"kind":"Observe","topic":"","payload":"` + strings.Repeat("00", 1025) + `"}`, `{"kind":"Error","message":"observe failed: TooLarge"...1025...`},
		{`{"kind":"Observe","topic":"2474696e65732f6e6f6465","payload":""}`, `{"kind":"Error",...reserved...`},
		{`{"kind":"Status"}`, `{"kind":"Status",...`},
	} {
		want := strings.NewReplacer("ID", "[0-9a-f]{32}", "NUM", `\d+`, `\.\.\.`, ".*").Replace(regexp.QuoteMeta(step[1]))
		if got := c.ask(step[0]); !regexp.MustCompile("^" + want + "$").MatchString(got) {
			t.Errorf("%.80s\n got %s\nwant %s", step[0], got, step[1])
		}
	}
}

func drafts(n int, topic string, size int) (all []client.Draft) {
	for i := range n {
		all = append(all, client.Draft{Topic: []byte(topic), Payload: fmt.Appendf(nil, "%0*d", size, i)})
	}
	return all
}

func TestLargeListIsCutNotLost(t *testing.T) {
	a := newWorld(t).robot("a").start()
	var ids []string
	for _, id := range must.Get(a.Write(t.Context(), drafts(1500, strings.Repeat("t", 64), 1024)...)) {
		ids = append(ids, id.String())
	}
	slices.Sort(ids)
	var got struct {
		Observations []struct{ ID string }
		Truncated    bool
	}
	must.Do(json.Unmarshal([]byte(a.dial().ask(`{"kind":"List"}`)), &got))
	if !got.Truncated || len(got.Observations) < 400 {
		t.Errorf("%d observations, truncated %v", len(got.Observations), got.Truncated)
	}
	for i, o := range got.Observations {
		same(t, "the smallest ids in order", o.ID, ids[i])
	}
	same(t, "streamed", len(a.payloads(client.Query{})), 1500)
}

func TestEventsOfAContact(t *testing.T) {
	w := newWorld(t)
	a, b := w.robot("a").start(), w.robot("b")
	id := a.observe("door", "open")
	b.meet(a)
	var seen client.Events
	w.eventually("a contact and a confirmation", func() bool {
		e := must.Get(a.Events(t.Context()))
		seen.Events, seen.Contacts = append(seen.Events, e.Events...), append(seen.Contacts, e.Contacts...)
		return slices.Contains(seen.Events, client.Confirmation{ID: id, Peer: b.id}) && slices.Contains(seen.Contacts, client.Contact{Peer: b.id, Joined: true})
	})
}

func TestWritesShareSyncs(t *testing.T) {
	a := newWorld(t).robot("a")
	a.cfg.SyncIntervalMS = 3_600_000
	c := a.start().dial()
	syncs := func(during func()) uint64 {
		before := a.status().Store.Syncs
		during()
		return a.status().Store.Syncs - before
	}
	same(t, "one write", syncs(func() { a.observe("t", "1") }), 1)
	same(t, "a batch", syncs(func() { must.Get(a.Write(t.Context(), drafts(1000, "t", 8)...)) }), 1)
	same(t, "no_sync", syncs(func() { must.Get(a.WriteNoSync(t.Context(), drafts(10, "t", 8)...)) }), 0)
	same(t, "pipelined writes", syncs(func() {
		must.Get(c.Write(append(bytes.Repeat(framed(`{"kind":"Observe","topic":"70","payload":"01"}`), 100), framed(`{"kind":"Belief","topic":"70"}`)...)))
		for range 100 {
			same(t, "answered in order", strings.HasPrefix(c.read(), `{"kind":"Observe"`), true)
		}
		same(t, "then the query", strings.Contains(c.read(), `"payload":"01"`), true)
	}), 1)
}

func TestBadBatchStoresNothing(t *testing.T) {
	a := newWorld(t).robot("a").start()
	_, err := a.Write(t.Context(), append(drafts(3, "t", 8), drafts(1, "t", 1025)...)...)
	if !errors.Is(err, client.TooLarge) || !strings.Contains(err.Error(), "observations[3]") {
		t.Errorf("got %v", err)
	}
	sameList(t, "stored", a.payloads(client.Query{}))
}

func TestFilters(t *testing.T) {
	w := newWorld(t)
	a, b := w.robot("a").start(), w.robot("b").start()
	b.observe("door/3", "b")
	b.meet(a)
	a.observe("door/3/lock", "below")
	w.pass(time.Second)
	a.observe("door/3", "old")
	a.observe("door/3", "new")
	a.observe("door/30", "other")
	door := []byte("door/3")
	sameList(t, "subtree", a.payloads(client.Query{Topic: door}), "b", "below", "old", "new")
	sameList(t, "prefix", a.payloads(client.Query{Topic: door, Filter: client.Filter{Prefix: true}}), "b", "below", "old", "new", "other")
	sameList(t, "exact", a.payloads(client.Query{Topic: door, Filter: client.Filter{Exact: true}}), "b", "old", "new")
	sameList(t, "latest", a.payloads(client.Query{Topic: door, Filter: client.Filter{Latest: true}}), "b", "below", "new")
	sameList(t, "observer", a.payloads(client.Query{Topic: door, Filter: client.Filter{Observer: "b"}}), "b")
	same(t, "belief by subtree", string(must.Get(a.Belief(t.Context(), client.Question{Topic: door})).Payload), "new")
	same(t, "belief by prefix", string(must.Get(a.Belief(t.Context(), client.Question{Topic: door, Prefix: true})).Payload), "other")
	w.eventually("a's view at b", func() bool { return b.believes("door/3") == "new" })
	same(t, "self first", string(must.Get(b.Belief(t.Context(), client.Question{Topic: door, SelfFirst: true})).Payload), "b")
	b.stop()
	w.pass(time.Minute)
	b.start().observe("last", "word")
	b.start() // its own boot fact is now the youngest, and must not be believed
	same(t, "belief on everything", string(must.Get(b.Belief(t.Context(), client.Question{})).Payload), "word")
}

func TestWatchResumesAcrossRestartAndCompaction(t *testing.T) {
	w := newWorld(t)
	a := w.robot("a")
	a.cfg.SyncIntervalMS, a.cfg.Retention = 20, []rules.RetentionRule{{Prefix: "pose", Keep: 1}}
	a.start().observe("report", "1")
	_, cursor := a.list(client.Query{})
	a.observe("report", "2")
	a.send(a, 7*day, "to itself")
	must.Get(a.Write(t.Context(), drafts(2000, "pose", 500)...))
	w.eventually("compaction", func() bool { s := a.status().Store; return s.Compactions > 0 && s.FileBytes < 300_000 })
	a.start()

	var got []string
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	err := a.Watch(ctx, client.Query{Topic: []byte("report"), After: cursor}, func(b client.Batch) error {
		for _, f := range b.Facts {
			if got = append(got, string(f.Payload)); len(got) == 1 {
				a.observe("report", "3")
			} else {
				cancel()
			}
		}
		return nil
	})
	same(t, "the end of a watch", err, context.Canceled)
	sameList(t, "resumed", got, "2", "3")
	for _, foreign := range []client.Cursor{1, cursor + 1<<48} {
		sameList(t, "from another log's cursor", a.payloads(client.Query{Topic: []byte("report"), After: foreign}), "1", "2", "3")
	}
	var exported []string
	must.Do(service.ListLog(t.Context(), a.cfg.LogPath, client.Query{After: cursor}, func(b client.Batch) error {
		for _, f := range b.Facts {
			if string(f.Topic) != "pose" {
				exported = append(exported, f.Name+": "+string(f.Payload))
			}
		}
		return nil
	}))
	sameList(t, "from the file", exported, "a: 2", "a: to itself", "a: 3")
}

func TestStalledAndFloodingClientsHoldUpNoOther(t *testing.T) {
	a := newWorld(t).robot("a").start()
	must.Get(a.Write(t.Context(), drafts(3000, "bulk", 1000)...))
	a.dial()                                             // says nothing
	must.Get(a.dial().Write(framed(`{"kind":"Watch"}`))) // never reads
	slow, request := a.dial(), framed(`{"kind":"Status"}`)
	must.Get(slow.Write(request[:9]))
	flood := a.dial() // never reads its answers
	var flooding sync.WaitGroup
	flooding.Go(func() {
		for burst := bytes.Repeat(framed(`{"kind":"Observe","topic":"66","payload":""}`), 500); ; {
			if _, err := flood.Write(burst); err != nil {
				return
			}
		}
	})
	for i := range 50 {
		a.observe("t", strconv.Itoa(i))
		same(t, "belief", a.believes("t"), strconv.Itoa(i))
	}
	must.Get(slow.Write(request[9:]))
	same(t, "a request with a pause in it", strings.HasPrefix(slow.read(), `{"kind":"Status"`), true)
	a.stop() // must not wait for any of them
	flooding.Wait()
}

func TestSocketAndSecretsArePrivate(t *testing.T) {
	w := newWorld(t)
	a := w.robot("a").start()
	for _, path := range []string{a.cfg.SocketPath, a.cfg.KeyPath, a.cfg.LogPath, a.cfg.LogPath + ".identity"} {
		same(t, path, must.Get(os.Stat(path)).Mode().Perm(), 0o600)
	}
	a.cfg.SocketGroup = strconv.Itoa(os.Getgid())
	same(t, "with a group", must.Get(os.Stat(a.start().cfg.SocketPath)).Mode().Perm(), 0o660)

	other := a.cfg
	other.LogPath, other.Links = a.cfg.LogPath+"2", other.Links[:0]
	for path, cause := range map[string]string{a.cfg.SocketPath: "another service", a.cfg.KeyPath: "not a socket"} {
		other.SocketPath = path
		if _, err := service.Start(other, service.Options{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("socket_path %s: %v", path, err)
		}
		must.Get(os.Stat(path))
	}
	a.status()
}

func TestClientOutlivesARestart(t *testing.T) {
	a := newWorld(t).robot("a").start()
	c := client.New(a.cfg.SocketPath)
	defer c.Close()
	must.Get(c.Status(t.Context()))
	a.start()
	same(t, "boots", must.Get(c.Status(t.Context())).Boots, 2)
	a.stop()
	if _, err := c.Status(t.Context()); !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func FuzzSocket(f *testing.F) {
	for _, seed := range []string{
		`{"kind":"Observe","topic":"61","payload":"62","to_name":"a","lifetime_ms":18446744073709551615,"copies":3}`,
		`{"kind":"ObserveBatch","observations":[{"topic":"","payload":"00"}],"no_sync":true}`,
		`{"kind":"Watch","once":true,"after":"12","select":"inbox","observer":"abcdef","latest":true}`,
		`{"kind":"Cancel","id":"00112233445566778899aabbccddeeff"}`, `{"kind":"Status","detail":true}`,
		`{"kind":"Belief","topic":"","exact":true}`, `{"kind":"Resolve","name":"\ud800"}`, `{"kind":"TakeName"}`, `{"kind":"List"}`,
	} {
		f.Add([]byte(seed), []byte{9, 0})
	}
	a := newWorldFor(f).robot("a")
	a.cfg.MaxFacts = 200
	a.start()
	f.Fuzz(func(t *testing.T, request, trailer []byte) {
		c := raw{must.Get(net.Dial("unix", a.cfg.SocketPath))}
		defer c.Close()
		if got := c.ask(string(request)); !json.Valid([]byte(got)) || !strings.HasPrefix(got, `{"kind":"`) {
			t.Fatalf("answered %q", got)
		}
		must.Get(c.Write(trailer))
	})
}
