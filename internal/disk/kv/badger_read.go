package kv

import (
	"bytes"
	"cmp"
	"errors"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/dgraph-io/badger/v4"
)

// snapshots has all readers share the transaction that was opened after the latest commit. One of a reader's own
// would first wait for the commit under way, and so for the disk's syncs.
type snapshots struct {
	mu sync.Mutex
	// open is in order of age. The last is the current one, and the others still have users.
	open []*sharedTxn
}

type sharedTxn struct {
	*badger.Txn
	users int
}

func (s *snapshots) renew(db *badger.DB) {
	fresh := &sharedTxn{Txn: db.NewTransaction(false)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, fresh)
	if len(s.open) > 1 {
		s.discardIfUnused(s.open[len(s.open)-2])
	}
}

func (s *snapshots) take() *sharedTxn {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.open[len(s.open)-1]
	current.users++
	return current
}

func (s *snapshots) release(txn *sharedTxn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	txn.users--
	s.discardIfUnused(txn)
}

func (s *snapshots) discardIfUnused(txn *sharedTxn) {
	if txn.users == 0 && txn != s.open[len(s.open)-1] {
		txn.Discard()
		s.open = slices.DeleteFunc(s.open, func(other *sharedTxn) bool { return other == txn })
	}
}

// versions returns the oldest that a reader can see, and the newest.
func (s *snapshots) versions() (oldest, newest uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[0].ReadTs(), s.open[len(s.open)-1].ReadTs()
}

// hasReaderAt reports whether a reader may still see the database as of a version, or earlier.
func (s *snapshots) hasReaderAt(version uint64) bool {
	oldest, _ := s.versions()
	return oldest <= version
}

// badgerSnapshot gives out nothing that package tablecheck has not proved.
type badgerSnapshot struct {
	engine *badgerEngine
	txn    *sharedTxn
}

func (e *badgerEngine) Snapshot() Snapshot { return badgerSnapshot{e, e.snapshots.take()} }

func (s badgerSnapshot) Close() { s.engine.snapshots.release(s.txn) }

func (s badgerSnapshot) Get(key, buffer []byte) (value []byte, found bool, err error) {
	item, err := s.find(key)
	if item == nil {
		return nil, false, err
	}
	value, err = s.value(item, buffer)
	return value, err == nil, err
}

// find returns nil if there is no such key.
func (s badgerSnapshot) find(key []byte) (*badger.Item, error) {
	e := s.engine
	if err := e.usable(); err != nil {
		return nil, err
	}
	var item *badger.Item
	var panicked, err error
	rot := e.tables.Lookup(key, s.txn.ReadTs(), func() {
		panicked = e.guard(func() { item, err = s.txn.Get(key) })
	})
	if failure := cmp.Or(e.recordDamage(rot), panicked); failure != nil {
		return nil, failure
	}
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	return item, err
}

// value looks again if the value is empty. No stored value is, but that is what Badger gives when it cannot read one,
// and also when Reclaim has moved it to another file since the item was found.
func (s badgerSnapshot) value(item *badger.Item, buffer []byte) ([]byte, error) {
	value, err := s.copyValue(item, buffer)
	if len(value) > 0 || err != nil {
		return value, err
	}
	// Badger deletes no file of values while an iterator is open, so this look is final.
	var keeper *badger.Iterator
	keep := func() { keeper = s.txn.NewKeyIterator(item.Key(), badger.IteratorOptions{}) }
	if err := s.engine.guard(keep); err != nil {
		return nil, err
	}
	defer keeper.Close()
	again, err := s.find(item.Key())
	if again == nil {
		return nil, required(item.Key(), nil, err)
	}
	return s.copyValue(again, buffer)
}

func (s badgerSnapshot) copyValue(item *badger.Item, buffer []byte) (value []byte, err error) {
	panicked := s.engine.guard(func() { value, err = item.ValueCopy(buffer) })
	return value, cmp.Or(panicked, err)
}

func (s badgerSnapshot) Scan(prefix, from, to []byte, visit func(key, value []byte) (bool, error)) error {
	var value []byte
	return s.iterate(prefix, from, to, func(item *badger.Item) (_ bool, err error) {
		value, err = s.value(item, value)
		if err != nil {
			return false, err
		}
		return visit(item.Key(), value)
	})
}

func (s badgerSnapshot) Keys(prefix, from []byte, visit func(key []byte, rowBytes int64) bool) error {
	return s.iterate(prefix, from, nil, func(item *badger.Item) (bool, error) {
		return visit(item.Key(), item.EstimatedSize()), nil
	})
}

// iterate shows visit an item only once it is proved that none before it was missed.
func (s badgerSnapshot) iterate(prefix, from, to []byte, visit func(*badger.Item) (more bool, err error)) error {
	e := s.engine
	if err := e.usable(); err != nil {
		return err
	}
	var items *badger.Iterator
	proof, rot := e.tables.Scan(prefix, from, s.txn.ReadTs(), func() {
		items = s.txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	})
	if rot != nil {
		return e.recordDamage(rot)
	}
	defer proof.Close()
	defer items.Close()
	if to == nil {
		to = pastPrefix(prefix)
	}
	seek := func() { items.Seek(from) }
	next := items.Next
	for step := seek; ; step = next {
		if err := e.guard(step); err != nil {
			return err
		}
		ended := !items.Valid() || to != nil && bytes.Compare(items.Item().Key(), to) >= 0
		if ended {
			return e.recordDamage(proof.Finish(to))
		}
		item := items.Item()
		if err := e.recordDamage(proof.Reach(item.Key())); err != nil {
			return err
		}
		if more, err := visit(item); !more || err != nil {
			return cmp.Or(e.recordDamage(proof.Finish(item.Key())), err)
		}
	}
}

// pastPrefix is the first key after all that have the prefix, or nil if there is none.
func pastPrefix(prefix []byte) []byte {
	for i, b := range slices.Backward(prefix) {
		if b != 0xFF {
			return append(prefix[:i:i], b+1)
		}
	}
	return nil
}

// guard runs a call to Badger, which meets some damaged files with a panic, and one that is cut short with a fault.
func (e *badgerEngine) guard(call func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = cmp.Or(e.Verify(), panicAsDamage(cause))
		}
	}()
	call()
	return nil
}
