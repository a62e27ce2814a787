// Package robot makes a [tines.Node] a member of a fleet. It adds an identity and rules of
// trust, the names of the other robots, readers that resume from a cursor, and health.
//
// # Driving a robot
//
// A [Robot] does no I/O of its own, reads no clock and starts no goroutine. A host, such as
// the service or the simulator, gives it a log, links and the time, and does four things:
//
//   - It calls [Robot.Poll] when [Robot.NextPoll] is due, a link wakes or something was written.
//   - It calls [Robot.Tidy] every [Robot.TidyInterval], until that has no more to do.
//   - It saves the log when [Robot.Unsaved] says so. For a sync, it calls [Robot.BeginSync],
//     the log's Sync, and then [Robot.EndSync]. The robot can be used meanwhile.
//   - It calls [Robot.Announce] after any of these, to wake the readers that have something new.
//
// A Robot is for one goroutine at a time. Only [Robot.Stop] waits for a disk to sync. Once
// the robot has started, a call that must go through the whole store takes a [Pause].
//
// # States
//
// A run lasts from [New] to [Robot.Stop], or to a crash. Each run tells the fleet of itself
// in facts under [OwnPrefix]: that it has booted, its public key, and a nodeInfo with its
// name, version and problems (self.go). The roster holds what the others have told (roster.go).
//
// A record in the log moves through three states (save.go):
//
//	appended   in memory only
//	flushed    with the kernel, so it survives a crash of the process
//	durable    synced, so it survives a power cut
//
// A round of Tidy goes through three steps, a slice at a time (tidy.go):
//
//	hearing    reads new facts, to learn when each robot was last alive
//	trimming   applies the retention rules
//	reviewing  names the problems, renews the robot's own facts, and plans the next sync
//
// After each [Reader.Next], a reader is in one of three states (reader.go, waiting.go):
//
//	behind         there is more, so the host calls Next again
//	awaiting sync  what comes next is not durable yet, so the host syncs first
//	caught up      the host calls Wait, and Announce wakes the reader
//
// # Invariants
//
//   - A reader that acts on mail gets an order only when that is durable and still live.
//     Otherwise a power cut could make the order arrive twice.
//   - A cursor never skips an order. If a reader passes one that is held back, its cursor
//     names a bookmark, which lists the order as pending. The bookmark is durable before
//     the cursor is given out (bookmark.go).
//   - A cursor from another copy of the log resumes no later than where the two copies
//     parted, within the limits in docs/promises.md (runs.go).
//   - The node never sees a fact that fails a signer rule. One that was stored before the
//     rule is hidden and not deleted, so a mistake in the config loses nothing (store.go).
//   - On a full disk, busy topics cannot use up the log's reserve. Part of it is kept for
//     mail, rare topics and the robot's own facts (quota.go).
//   - A name stands for one robot, or is refused as ambiguous (names.go).
//   - Syncs do not overlap. A sync that failed makes nothing durable.
package robot
