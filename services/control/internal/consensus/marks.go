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

// maxPeers bounds the stores that a voter remembers. Those seen longest ago go first.
const maxPeers = 32

var runsKey, writesKey, peersKey, agreedKey = []byte{'r'}, []byte{'w'}, []byte{'p'}, []byte{'a'}

// peerMark is how far a peer's store has been seen.
type peerMark struct {
	ID membership.ServerID `json:"id"`
	membership.Mark
}

// marks is how far this voter's store has come, and how far it has seen its peers'. It never waits for the disk.
type marks struct {
	mu      sync.Mutex
	writes  membership.WriteHistory
	peers   []peerMark
	agreed  command.Point
	unsaved bool
}

func (m *marks) load(db *kv.DB) error {
	writes, err := db.Find(writesKey)
	if err != nil {
		return err
	}
	d := wire.Decode(writes)
	m.writes.Writes = d.U64()
	m.writes.Runs, err = findJSON[[]membership.Run](db, runsKey)
	if err != nil {
		return err
	}
	m.agreed, err = findJSON[command.Point](db, agreedKey)
	if err != nil {
		return err
	}
	m.peers, err = findJSON[[]peerMark](db, peersKey)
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

func (m *marks) own() membership.WriteHistory {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.writes
}

func (m *marks) advance(past membership.WriteHistory) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.writes = past
}

func (m *marks) peer(peer membership.ServerID) membership.Mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	if at := slices.IndexFunc(m.peers, func(s peerMark) bool { return s.ID == peer }); at >= 0 {
		return m.peers[at].Mark
	}
	return membership.Mark{}
}

// recordPeer takes the Mark of a peer that has just shown that it holds the one before.
func (m *marks) recordPeer(peer membership.ServerID, mark membership.Mark) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if at := slices.IndexFunc(m.peers, func(s peerMark) bool { return s.ID == peer }); at >= 0 {
		if m.peers[at].Write >= mark.Write {
			return // handshakes can overtake each other
		}
		m.peers = slices.Delete(m.peers, at, at+1)
	}
	m.peers = append(m.peers, peerMark{peer, mark})
	m.peers = m.peers[max(0, len(m.peers)-maxPeers):]
	m.unsaved = true
}

func (m *marks) agreedPoint() command.Point {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.agreed
}

func (m *marks) agree(p command.Point) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.agreed = p
	m.unsaved = true
}

// takeUnsaved returns the writes that save what has been learnt from peers, if any of it is new.
func (m *marks) takeUnsaved() []kv.Op {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.unsaved {
		return nil
	}
	m.unsaved = false
	return []kv.Op{putJSON(peersKey, m.peers), putJSON(agreedKey, m.agreed)}
}

// commitCounted is for all that a voter must not forget: its term, its vote and its log.
func (s *store) commitCounted(ops ...kv.Op) error {
	before := s.marks.own()
	after := before.Next(s.run)
	ops = append(ops, kv.Put(writesKey, wire.Encoder{}.U64(after.Writes)))
	if before.Mark().Run != s.run {
		ops = append(ops, putJSON(runsKey, after.Runs))
	}
	ops = append(ops, s.marks.takeUnsaved()...)
	if err := s.commit(ops...); err != nil {
		return err
	}
	// Peers hear only of what is synced, so no crash makes an honest store look as if it had gone back.
	s.marks.advance(after)
	return nil
}

// saveMarks is not counted, or two voters would never finish telling each other of it.
func (s *store) saveMarks() error {
	defer s.write()()
	ops := s.marks.takeUnsaved()
	if ops == nil {
		return nil
	}
	return s.commit(ops...)
}
