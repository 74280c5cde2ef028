// Package logstore keeps a node's replicas in its one Badger database.
//
//	d range          the replica's descriptor, in JSON, which names its log
//	b log            its hard state and last index
//	t log            where each of its terms starts, and then, but not in the first release, their tags
//	c log            a checkpoint of its applied state
//	e log index      one entry: u64 term | u8 type | 0 and its data, or 1, an extent
//	                 and the position of its last record
//	u log segment    the last index that the log has in that segment
//	q feed request   a request id: u64 fingerprint | i64 stamp | u8 key window
//	s                this store's version: i64 run | u64 writes
//	l                its lineage, in JSON
//	o                the versions that it has seen of the other stores, in JSON
//	n                the storage nodes as last heard, in JSON
//	w                says that every log removed from this store has had a v row
//
// These ask for a sweep, and go once it is done:
//
//	g prefix         keys that are no longer needed
//	x log            the index through which its entries have expired
//	y feed           the stamp through which its request ids have
//	v feed           the last of its logs to be removed, whose request ids may no longer be needed
//
// The data of a large entry, or of many that came together, lies in a segment.Store
// file, which all ranges share and which is synced just before the transaction that points at it.
//
// Any goroutine may read. Methods that write belong to the committer.
package logstore

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/disk/segment"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Store reads and writes replicas.
type Store struct {
	db       *kv.JournaledDB
	segments *segment.Store
	txn      txn
	outlines outlines

	// checkpointed counts the bytes of the checkpoints that have gone to Badger's value log.
	checkpointed        atomic.Int64
	compactionThreshold int64

	// These belong to Sweep. segmentsFreed says that some may have lost their last use.
	swept                      map[replica.LogID]uint64
	segmentsFreed              bool
	requestWalks, segmentWalks throttle
}

// Open opens the store from within disk.Dir.Open.
func Open(volume kv.Volume, fresh bool) (*Store, error) {
	db, err := kv.OpenJournaled(volume, fresh)
	if err != nil {
		return nil, err
	}
	s := &Store{
		db:                  db,
		swept:               map[replica.LogID]uint64{},
		segmentsFreed:       true,
		compactionThreshold: randomCompactionThreshold(),
	}
	used, err := s.segmentsInUse()
	if err == nil {
		s.segments, err = segment.Open(volume, slices.Max(slices.AppendSeq([]segment.ID{0}, maps.Keys(used))))
	}
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	s.txn = txn{db: db, segments: s.segments, using: map[replica.LogID]usage{}, entryBytes: map[replica.LogID]int{}}
	return s, nil
}

// Close must follow the last read and write.
func (s *Store) Close() error { return errors.Join(s.segments.Finish(), s.db.Close()) }

// Verify returns disk.ErrDamaged if a table has rotted, which may hide any row.
func (s *Store) Verify() error { return s.db.Verify() }

// Nodes returns what SaveNodes stored, so that replicas find each other after a
// restart with control down.
func (s *Store) Nodes() (nodes []catalog.Node, err error) {
	row, err := s.db.Find([]byte{nodesRow})
	if row == nil {
		return nil, err
	}
	err = json.Unmarshal(row, &nodes)
	return nodes, err
}

// SaveNodes stores the storage nodes' addresses.
func (s *Store) SaveNodes(nodes []catalog.Node) error {
	row, err := json.Marshal(nodes)
	if err != nil {
		return err
	}
	return s.db.Commit([]kv.Op{kv.Put([]byte{nodesRow}, row)})
}
