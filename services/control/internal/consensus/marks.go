package consensus

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// maxSightings bounds the stores that a voter remembers. Those seen longest ago go first.
const maxSightings = 32

var runsKey, writesKey, sightingsKey, agreedKey = []byte{'r'}, []byte{'w'}, []byte{'p'}, []byte{'a'}

// sighting is how far a peer's store has been seen.
type sighting struct {
	ID membership.ServerID `json:"id"`
	membership.Mark
}

// memory is how far this voter's store has come, and how far it has seen its peers'. It never waits for the disk.
type memory struct {
	mu        sync.Mutex
	past      membership.Past
	sightings []sighting
	agreed    command.Point
	unsaved   bool
}

func (m *memory) load(db *kv.DB) error {
	writes, err := db.Find(writesKey)
	if err != nil {
		return err
	}
	d := wire.Decode(writes)
	m.past.Writes = d.U64()
	if m.past.Runs, err = findJSON[[]membership.Run](db, runsKey); err != nil {
		return err
	}
	if m.agreed, err = findJSON[command.Point](db, agreedKey); err != nil {
		return err
	}
	m.sightings, err = findJSON[[]sighting](db, sightingsKey)
	return err
}

func findJSON[Value any](db *kv.DB, key []byte) (value Value, err error) {
	row, err := db.Find(key)
	if err != nil || row == nil {
		return value, err
	}
	if err := json.Unmarshal(row, &value); err != nil {
		return value, fmt.Errorf("reading the row %q: %w", key, err)
	}
	return value, nil
}

func putJSON[Value any](key []byte, value Value) kv.Op {
	row, _ := json.Marshal(value) // plain data always encodes
	return kv.Put(key, row)
}

func (m *memory) own() membership.Past {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.past
}

func (m *memory) advance(past membership.Past) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.past = past
}

func (m *memory) seen(peer membership.ServerID) membership.Mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	if at := slices.IndexFunc(m.sightings, func(s sighting) bool { return s.ID == peer }); at >= 0 {
		return m.sightings[at].Mark
	}
	return membership.Mark{}
}

// see takes the Mark of a peer that has just shown that it holds the one before.
func (m *memory) see(peer membership.ServerID, mark membership.Mark) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if at := slices.IndexFunc(m.sightings, func(s sighting) bool { return s.ID == peer }); at >= 0 {
		if m.sightings[at].Write >= mark.Write {
			return // greetings can overtake each other
		}
		m.sightings = slices.Delete(m.sightings, at, at+1)
	}
	m.sightings = append(m.sightings, sighting{peer, mark})
	m.sightings = m.sightings[max(0, len(m.sightings)-maxSightings):]
	m.unsaved = true
}

func (m *memory) agreedPoint() command.Point {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.agreed
}

func (m *memory) agree(p command.Point) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.agreed, m.unsaved = p, true
}

// takeUnsaved returns the writes that save what has been learnt from peers, if any of it is new.
func (m *memory) takeUnsaved() []kv.Op {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.unsaved {
		return nil
	}
	m.unsaved = false
	return []kv.Op{putJSON(sightingsKey, m.sightings), putJSON(agreedKey, m.agreed)}
}

// commitCounted is for all that a voter must not forget: its term, its vote and its log.
func (s *store) commitCounted(ops ...kv.Op) error {
	before := s.memory.own()
	after := before.Next(s.run)
	ops = append(ops, kv.Put(writesKey, wire.Encoder{}.U64(after.Writes)))
	if before.Mark().Run != s.run {
		ops = append(ops, putJSON(runsKey, after.Runs))
	}
	ops = append(ops, s.memory.takeUnsaved()...)
	if err := s.commit(ops...); err != nil {
		return err
	}
	// Peers hear only of what is synced, so no crash makes an honest store look as if it had gone back.
	s.memory.advance(after)
	return nil
}

// saveMemory is not counted, or two voters would never finish telling each other of it.
func (s *store) saveMemory() error {
	defer s.write()()
	ops := s.memory.takeUnsaved()
	if ops == nil {
		return nil
	}
	return s.commit(ops...)
}
