package robot

import "github.com/tines/tines"

// announceLength is how many new facts are matched with readers one by one. After
// more, every reader is woken to look for itself.
const announceLength = 64

// waiting is the readers that have caught up, by their topics, so that a write costs
// nothing for those that it does not concern.
type waiting struct {
	byTopic map[string]map[*Reader]bool
	// lengths counts the topics of each length.
	lengths [tines.MaxTopic + 1]int
	// announced is how far the stream has been matched.
	announced tines.Cursor
	// mailChanges counts the times that mail has changed its state, and mailAnnounced those that are known.
	mailChanges, mailAnnounced uint64
}

// Wait has wake called, once, when there may be more to read. It must directly follow a
// Next that caught up. wake must not call the robot.
func (rd *Reader) Wait(wake func()) {
	w, topic := &rd.robot.waiting, string(rd.query.Topic)
	if len(topic) > tines.MaxTopic {
		return // nothing can match
	}
	if len(w.byTopic) == 0 {
		w.byTopic, w.announced = map[string]map[*Reader]bool{}, rd.robot.node.LastCursor()
	}
	if w.byTopic[topic] == nil {
		w.byTopic[topic] = map[*Reader]bool{}
		w.lengths[len(topic)]++
	}
	w.byTopic[topic][rd], rd.wake = true, wake
}

// Close undoes Wait.
func (rd *Reader) Close() {
	w, topic := &rd.robot.waiting, string(rd.query.Topic)
	if !w.byTopic[topic][rd] {
		return
	}
	delete(w.byTopic[topic], rd)
	if len(w.byTopic[topic]) == 0 {
		delete(w.byTopic, topic)
		w.lengths[len(topic)]--
	}
}

// notify wakes a reader, which nothing up to the announced fact concerns.
func (rd *Reader) notify() {
	rd.Close()
	rd.after = max(rd.after, rd.robot.waiting.announced)
	rd.wake()
}

// Announce wakes the waiting readers that have something new. It reports whether any
// mail has changed its state since the last call.
func (r *Robot) Announce(now tines.Tick) (mailChanged bool) {
	w := &r.waiting
	r.takeEvents(now)
	mailChanged, w.mailAnnounced = w.mailChanges != w.mailAnnounced, w.mailChanges
	if mailChanged && len(r.bookmarks) > 0 {
		w.notify(func(rd *Reader) bool { return len(rd.pending) > 0 })
	}
	for seen := 0; len(w.byTopic) > 0 && w.announced < r.node.LastCursor(); seen++ {
		f, more := r.node.Next(now, w.announced)
		if seen == announceLength || !more && r.readFault(now) != nil {
			w.notify(func(*Reader) bool { return true })
		} else if more {
			w.match(&f)
			w.announced = f.Cursor
		} else {
			w.announced = r.node.LastCursor()
		}
	}
	return mailChanged
}

func (w *waiting) match(f *tines.Fact) {
	for length, topics := range w.lengths[:len(f.Topic)+1] {
		if topics == 0 {
			continue
		}
		for rd := range w.byTopic[string(f.Topic[:length])] {
			if rd.concerns(f) {
				rd.notify()
			}
		}
	}
}

func (w *waiting) notify(chosen func(*Reader) bool) {
	for _, readers := range w.byTopic {
		for rd := range readers {
			if chosen(rd) {
				rd.notify()
			}
		}
	}
}
