// Package order defines a Feed's one order, and the Cursors that name places in it.
//
// A key hashes to one of 256 key windows, a range covers a run of them, and a
// range's owner gives each record a stamp that is unique and rising within the
// range. Records are ordered by (stamp, window). Nothing in that pair names a
// range, so it means the same after any split, merge or move.
//
// The package touches no clock, disk or socket.
package order

import (
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// Windows is how many key windows there are.
const Windows = 256

// Window is a key window.
type Window uint8

// KeyHash is a key's XXH64 with seed 0. Stored data and clients depend on this
// choice, so it can never change.
type KeyHash uint64

// HashOf hashes a key.
func HashOf(key []byte) KeyHash { return KeyHash(xxhash.Sum64(key)) }

// Window is the hash's top byte.
func (h KeyHash) Window() Window { return Window(h >> 56) }

// WindowOf gives a key's window.
func WindowOf(key []byte) Window { return HashOf(key).Window() }

// Span is a run of windows, both ends included.
type Span struct {
	First Window `json:"first"`
	Last  Window `json:"last"`
}

// AllWindows is the span of a Feed's only range.
func AllWindows() Span { return Span{First: 0, Last: Windows - 1} }

// Divide cuts all windows into n spans of nearly equal width.
func Divide(n int) []Span {
	spans := make([]Span, n)
	for i := range spans {
		spans[i] = Span{First: Window(i * Windows / n), Last: Window((i+1)*Windows/n - 1)}
	}
	return spans
}

// Holds reports whether the window lies in the span.
func (s Span) Holds(w Window) bool { return s.First <= w && w <= s.Last }

// Cut divides the span ahead of one of its windows.
func (s Span) Cut(at Window) (lower, upper Span) { return Span{s.First, at - 1}, Span{at, s.Last} }

// Middle is where Cut gives two halves.
func (s Span) Middle() Window { return s.First + (s.Last-s.First)/2 + 1 }

// Overlap is the windows that both spans hold, if there are any.
func (s Span) Overlap(other Span) (Span, bool) {
	both := Span{max(s.First, other.First), min(s.Last, other.Last)}
	return both, both.First <= both.Last
}

func (s Span) String() string { return fmt.Sprintf("%d-%d", s.First, s.Last) }
