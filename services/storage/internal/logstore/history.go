package logstore

import (
	"encoding/json"
	"errors"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// History returns what the store has kept about itself and about the others. A store of the first release has none.
func (s *Store) History() (history replica.StoreHistory, err error) {
	version, versionErr := s.db.Find([]byte{versionRow})
	lineage, lineageErr := s.db.Find([]byte{lineageRow})
	seen, seenErr := s.db.Find([]byte{seenRow})
	err = errors.Join(versionErr, lineageErr, seenErr)
	if version != nil {
		d := wire.Decode(version)
		history.Version = catalog.StoreVersion{Run: int64(d.U64()), Writes: d.U64()}
		err = errors.Join(err, d.Finish())
	}
	if lineage != nil {
		err = errors.Join(err, json.Unmarshal(lineage, &history.Lineage))
	}
	if seen != nil {
		err = errors.Join(err, json.Unmarshal(seen, &history.Seen))
	}
	return history, err
}

// stageHistory adds a Write that is about the store, and not about a replica.
func (s *Store) stageHistory(w replica.Write) {
	if w.Lineage != nil {
		row, _ := json.Marshal(w.Lineage) // plain data always encodes
		// A new run's Lineage has the last run in it, so neither row may be stored without the other.
		s.txn.add(kv.Put([]byte{lineageRow}, row), putVersion(w.Version))
	}
	if w.Seen != nil {
		row, _ := json.Marshal(w.Seen) // plain data always encodes
		s.txn.add(kv.Put([]byte{seenRow}, row))
	}
}

func putVersion(v catalog.StoreVersion) kv.Op {
	return kv.Put([]byte{versionRow}, make(wire.Encoder, 0, 16+kv.ChecksumBytes).U64(uint64(v.Run)).U64(v.Writes))
}
