package disktest

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strings"

	"github.com/tidwall/btree"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
)

// engine implements kv.Engine. A commit is durable once it returns, as Badger's are.
type engine struct {
	volume *Volume
	rows   *btree.Map[string, []byte]
	// snapshots counts the open ones. While there are any, a change goes to a copy of rows.
	snapshots int
}

func newEngine(v *Volume) *engine { return &engine{volume: v, rows: new(btree.Map[string, []byte])} }

func (e *engine) beginChange(call string) error {
	if e.snapshots > 0 {
		e.rows = e.rows.Copy()
	}
	return e.volume.fault(call)
}

func (e *engine) Commit(ops []kv.Op) error {
	if err := e.beginChange("commit"); err != nil {
		return err
	}
	for _, op := range ops {
		if op.Stored() == nil {
			e.rows.Delete(string(op.Key()))
		} else {
			e.rows.Set(string(op.Key()), bytes.Clone(op.Stored()))
		}
	}
	return nil
}

func (e *engine) Drop(prefix []byte) error {
	if err := e.beginChange("drop"); err != nil {
		return err
	}
	for _, key := range e.rows.Keys() {
		if strings.HasPrefix(key, string(prefix)) {
			e.rows.Delete(key)
		}
	}
	return nil
}

// rot flips a bit of one value, in a copy: clones of the Volume share the old one.
func (e *engine) rot(random *rand.Rand) {
	if e.rows.Len() == 0 {
		return
	}
	key, value, _ := e.rows.GetAt(random.IntN(e.rows.Len()))
	value = bytes.Clone(value)
	value[random.IntN(len(value))] ^= 1 << random.IntN(8)
	e.rows.Set(key, value)
}

func (e *engine) Reclaim(context.Context) error { return nil }

func (e *engine) Compact() {}

func (e *engine) NearlyFull() bool { return e.volume.NearlyFull }

func (e *engine) Verify() error { return nil }

func (e *engine) Close() error { return nil }

func (e *engine) Snapshot() kv.Snapshot {
	e.snapshots++
	return snapshot{e, e.rows}
}

type snapshot struct {
	engine *engine
	rows   *btree.Map[string, []byte]
}

func (s snapshot) Get(key, buffer []byte) ([]byte, bool, error) {
	value, found := s.rows.Get(string(key))
	return append(buffer[:0], value...), found, nil
}

func (s snapshot) Scan(prefix, from, to []byte, visit func(key, value []byte) (bool, error)) (err error) {
	// The buffers are used again, so a visitor that keeps what it was lent is found out.
	var lentKey, lentValue []byte
	s.rows.Ascend(string(from), func(key string, value []byte) (more bool) {
		if !strings.HasPrefix(key, string(prefix)) || to != nil && key >= string(to) {
			return false
		}
		lentKey = append(lentKey[:0], key...)
		lentValue = append(lentValue[:0], value...)
		more, err = visit(lentKey, lentValue)
		return more && err == nil
	})
	return err
}

func (s snapshot) StartOfLast(_, from, to []byte, rows int, bytes int64) ([]byte, error) {
	start := from
	s.rows.Descend(string(to), func(key string, value []byte) bool {
		if key == string(to) {
			return true
		}
		rows--
		bytes -= int64(len(value))
		enough := rows <= 0 || bytes <= 0
		if enough && key > string(from) {
			start = []byte(key)
		}
		return !enough && key > string(from)
	})
	return start, nil
}

func (s snapshot) Keys(prefix, from []byte, visit func(key []byte, rowBytes int64) bool) error {
	return s.Scan(prefix, from, nil, func(key, value []byte) (bool, error) {
		return visit(key, int64(len(key)+len(value))), nil
	})
}

func (s snapshot) Close() { s.engine.snapshots-- }
