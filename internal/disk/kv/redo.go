package kv

import (
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

const redoFile = "redo"

// redoKey is in the database while only some of the redo file's operations are.
var redoKey = []byte{0, 'r'}

// RedoLog commits any number of operations so that a crash leaves all or none. Those
// that are too many for one Commit are first synced to a file, from which the next
// start finishes them. A View may see some of them without the rest.
type RedoLog struct {
	db     *DB
	volume disk.Volume
}

// OpenRedoLog finishes what a crash interrupted.
func OpenRedoLog(v disk.Volume, db *DB) (RedoLog, error) {
	r := RedoLog{db: db, volume: v}
	if begun, err := db.Find(redoKey); begun == nil {
		return r, err
	}
	stored, err := disk.ReadFile(v, redoFile)
	if err != nil {
		return r, fmt.Errorf("reading the redo file: %w", asDamage(err))
	}
	data, err := verify(redoKey, stored)
	if err != nil {
		return r, fmt.Errorf("reading the redo file: %w", err)
	}
	decoder := wire.Decode(data)
	return r, r.finish(decodeOps(&decoder))
}

// Commit belongs to the committer.
func (r RedoLog) Commit(ops []Op) error {
	if opsThatFit(ops) == len(ops) {
		return r.db.Commit(ops)
	}
	if err := r.begin(ops); err != nil {
		return err
	}
	return r.finish(ops)
}

func (r RedoLog) begin(ops []Op) error {
	if err := disk.CreateSynced(r.volume, redoFile, Put(redoKey, appendOps(nil, ops)).value); err != nil {
		return fmt.Errorf("writing the redo file: %w", err)
	}
	return nil
}

func (r RedoLog) finish(ops []Op) error {
	for ops = slices.Concat([]Op{Put(redoKey, nil)}, ops, []Op{Delete(redoKey)}); len(ops) > 0; {
		n := opsThatFit(ops)
		if err := r.db.Commit(ops[:n]); err != nil {
			return err
		}
		ops = ops[n:]
	}
	_ = r.volume.Remove(redoFile) // one that is left is never read
	return nil
}

// opsThatFit is how many of the operations one Commit can take.
func opsThatFit(ops []Op) int {
	weight := 0
	for i, op := range ops {
		weight += op.Weight()
		if weight > MaxCommitBytes || i == MaxCommitOps {
			return i
		}
	}
	return len(ops)
}
