package sim

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/store"
)

// idleRounds is the time between rounds of Tidy while a robot's log does not change.
// Such rounds find next to nothing to do, and would take most of a long run's time.
const idleRounds = 10 * time.Minute

// whole is a program that runs a robot, and an application that reads its inbox.
type whole struct {
	host  *host
	robot *robot.Robot
	inbox *robot.Reader
	// inboxWaits says that the inbox has caught up, and will be woken.
	inboxWaits bool
	// tidied is the log's last key at the last round of Tidy, and tidyAt the time of the next.
	tidied store.Key
	tidyAt time.Duration
}

// drawIdentity returns a robot's key, and the id that it proves.
func drawIdentity(rng *rand.Rand) (ed25519.PrivateKey, tines.NodeID) {
	key := ed25519.NewKeyFromSeed(RandomBytes(rng, ed25519.SeedSize))
	return key, robot.IDOfKey(robot.PublicKey(key))
}

func startWhole(h *host, link tines.Transport, log *runLog) (program, error) {
	w := h.world
	config := robot.Config{Key: h.key, Name: fmt.Sprintf("r%03d", h.index), Version: "simulated", MaxFacts: w.capacity(h.index)}
	if w.config.Robot != nil {
		w.config.Robot(h.index, &config)
	}
	r, err := robot.New(h.tick(), config, robot.Host{Log: log, Transport: link})
	if err != nil {
		return nil, err
	}
	w.ids[h.index] = r.ID()
	// The application reads each order the moment it is on disk, so no run leaves one to the next.
	inbox, err := r.NewReader(h.tick(), client.Query{Filter: client.Filter{Select: client.Inbox}, FromNow: true}, false)
	if err != nil {
		return nil, err
	}
	return &whole{host: h, robot: r, inbox: inbox, tidyAt: never}, nil
}

func (p *whole) node() *tines.Node { return p.robot.Node() }

func (p *whole) nextPoll(now tines.Tick) tines.Tick { return p.robot.NextPoll(now) }

func (p *whole) poll(now tines.Tick) error {
	p.robot.Poll(now)
	p.robot.Announce(now)
	for {
		// There is nothing to Flush, since a program here ends only with the power.
		if p.robot.Unsaved() == robot.Sync {
			if err := p.sync(now); err != nil {
				return err
			}
		}
		if p.inboxWaits {
			p.planTidy()
			return nil
		}
		if err := p.readInbox(now); err != nil {
			return err
		}
	}
}

// sync takes no virtual time.
func (p *whole) sync(now tines.Tick) error {
	p.robot.BeginSync(now)
	err := p.host.disk.Sync(now)
	p.robot.EndSync(now, err)
	return err
}

func (p *whole) readInbox(now tines.Tick) error {
	batch, err := p.inbox.Next(now, nil)
	if err != nil {
		return err
	}
	for _, order := range batch.Facts {
		p.host.open(order.ID)
	}
	if p.inbox.AwaitsSync() {
		return p.sync(now)
	}
	if batch.CaughtUp {
		p.inboxWaits = true
		p.inbox.Wait(func() { p.inboxWaits = false })
	}
	return nil
}

// planTidy sets the next round, on a beat that starts at boot.
func (p *whole) planTidy() {
	h, beat := p.host, p.robot.TidyInterval()
	if h.disk.unsynced == 0 && h.disk.lastKey == p.tidied {
		beat = idleRounds
	}
	at := h.bootedAt + (h.world.Now() - h.bootedAt).Truncate(beat) + beat
	if at >= p.tidyAt {
		return
	}
	p.tidyAt = at
	h.world.At(at, func() {
		if p.tidyAt == at && h.program == p {
			p.tidy()
		}
	})
}

func (p *whole) tidy() {
	p.tidied, p.tidyAt = p.host.disk.lastKey, never
	for p.robot.Tidy(p.host.tick()) {
	}
	p.host.talk()
}

func (p *whole) observe(now tines.Tick, topic, payload []byte) (tines.ID, error) {
	return p.write(now, draftOf(topic, payload))
}

func (p *whole) send(now tines.Tick, to tines.NodeID, lifetime time.Duration, topic, payload []byte) (tines.ID, error) {
	letter := draftOf(topic, payload)
	letter.To, letter.LifetimeMS = to[:], new(uint64(max(lifetime.Milliseconds(), 0)))
	return p.write(now, letter)
}

// draftOf makes nil empty, where a robot would take it for a field left out.
func draftOf(topic, payload []byte) client.Draft {
	return client.Draft{Topic: append([]byte{}, topic...), Payload: append([]byte{}, payload...)}
}

// write waits for a sync, as a client does by default.
func (p *whole) write(now tines.Tick, draft client.Draft) (tines.ID, error) {
	ids, refused := p.robot.Write(now, p.host.tick, draft)
	switch {
	case refused == nil:
		return ids[0], p.sync(now)
	case errors.Is(refused, client.Full):
		return tines.ID{}, fmt.Errorf("%w: %w", tines.ErrFull, refused)
	}
	return tines.ID{}, refused
}
