package main

import (
	"context"
	"encoding/binary"
	"errors"
	"log"
	"log/slog"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
)

// badgerTrial does the least that an Index must, on three databases at once: for each
// record a lookup, a row and a secondary key, with no Feed to read and no JSON to parse.
func badgerTrial(_ context.Context, l trialEnv) error {
	type record struct{ row, payload, entry []byte }
	records := make([]record, largeIndex)
	for n := range records {
		key, payload, value := indexRecord(n, largeIndex)
		entry := binary.BigEndian.AppendUint64([]byte{'e'}, uint64(value))
		records[n] = record{append([]byte{'r'}, key...), payload[:rowBytes:rowBytes], append(entry, key...)}
	}
	load := func(db *kv.DB) error {
		const perCommit = 4000
		var ops []kv.Op
		for n, r := range records {
			if _, err := db.Find(r.row); err != nil {
				return err
			}
			ops = append(ops, kv.Put(r.row, r.payload), kv.Put(r.entry, nil))
			if (n+1)%perCommit == 0 {
				if err := db.Commit(ops); err != nil {
					return err
				}
				ops = ops[:0]
			}
		}
		return nil
	}
	var loads errgroup.Group
	var dbs []*kv.DB
	for range copies {
		db, remove, err := scratchDB(l.dataDir)
		if err != nil {
			return err
		}
		defer remove()
		dbs = append(dbs, db)
	}
	meter := workload.Start()
	for _, db := range dbs {
		loads.Go(func() error { return load(db) })
	}
	err := loads.Wait()
	l.note(writeRate, meter.Finish(largeIndex, 0).RecordsPerSec)
	return err
}

func scratchDB(scratch string) (db *kv.DB, remove func(), err error) {
	root, err := os.MkdirTemp(scratch, "badger-")
	if err != nil {
		return nil, nil, err
	}
	dir, err := disk.Lock(root, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, nil, err
	}
	err = dir.Open(func(fresh bool) (err error) {
		db, err = kv.Open(kv.OnDisk(dir), fresh)
		return err
	})
	return db, func() {
		dir.Unlock()
		if err := errors.Join(db.Close(), os.RemoveAll(root)); err != nil {
			log.Print("removing a scratch database: ", err)
		}
	}, err
}
