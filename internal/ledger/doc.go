// Package ledger is what a node holds: its store, the index above it, and the rules for
// what enters, how it ages and when it leaves. It knows no peers.
//
// A [Ledger] admits, loads and trims observations. Its parts do the rest:
//
//	Index      finds entries, and cannot change them
//	Ages       says how old an entry is, and how sure that is (age.go, dispute.go)
//	Mail       keeps messages, judges their lifetimes, and writes receipts (mailbox.go,
//	           lifetime.go, inbox.go, notice.go)
//	Watermark  says which changes to mail are on disk (watermark.go)
//
// # States
//
// Each position of a source is missing, held, or trimmed. A held fact that is trimmed still
// counts as seen, so it is not fetched again. One whose record is damaged is missing again.
// One that was refused for lack of room counts as trimmed until there is room.
//
// An order moves through the values of [State]:
//
//	at its sender     Waiting -> HandedOn -> Delivered
//	                  -> Unconfirmed, when its lifetime ends with no receipt
//	                  -> Cancelling -> Cancelled or TooLate
//	at a carrier      Carried, until a notice or its lifetime ends it
//	at its recipient  Ready <-> HeldBack, while its age is in doubt; then Lapsed
//
// # Invariants
//
//   - Every entry has one record in the store. Whatever must outlive a restart is in a
//     record's marks or in a note, and the index is built again from those.
//   - An age is a lower bound and never falls. Its doubt bounds how much more it may be.
//   - The node never writes a seq twice. It leaves a lane that another copy of it uses (fork.go).
//   - Room is made only from history and spent mail (room.go).
//   - A store's fault changes nothing in memory, and waits for [Ledger.TakeFault].
//
// # Borrowed memory
//
// The ledger allocates nothing for its results.
//
//	Ledger.Load        valid until the next call that reads or writes the store
//	Ledger.Copy        valid until the next Copy, or the next call that can change the ledger
//	Index.At, Mail.At  valid until the next call that can change the ledger
//
// A slot stays valid until Listener.Removing names it. The ledger keeps no argument.
package ledger
