package rowstore

import (
	"sync"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

// View is one slot at one moment, and an engine.Base. No Sweep takes what it can
// see. It belongs to one goroutine, which closes it.
type View struct {
	disk   kv.View
	slot   Slot
	counts *sync.WaitGroup
}

// View opens one.
func (s *Store) View(slot Slot) View {
	s.viewing.Lock()
	counts := s.views
	counts.Add(1)
	s.viewing.Unlock()
	return View{disk: s.db.View(), slot: slot, counts: counts}
}

// awaitViews waits for the Views that are open now, and holds up no new ones.
func (s *Store) awaitViews() {
	s.viewing.Lock()
	open := s.views
	s.views = &sync.WaitGroup{}
	s.viewing.Unlock()
	open.Wait()
}

// Close ends the View.
func (v View) Close() {
	v.disk.Close()
	v.counts.Done()
}

// Get implements engine.Base.
func (v View) Get(key []byte) ([]byte, error) {
	return v.disk.Find(append(v.slot.prefix(keyTag, len(key)), key...))
}

// Scan implements engine.Base.
func (v View) Scan(span scalar.Span, visit engine.Visit) error {
	span = span.Under(v.slot.prefix(keyTag, 0))
	return v.disk.Scan(span.From, span.To, func(key, value []byte) (bool, error) {
		return visit(key[slotBytes:], value)
	})
}

// ScanBack implements engine.Base.
func (v View) ScanBack(span scalar.Span, visit engine.Visit) error {
	span = span.Under(v.slot.prefix(keyTag, 0))
	return v.disk.ScanBack(span.From, span.To, func(key, value []byte) (bool, error) {
		return visit(key[slotBytes:], value)
	})
}
