package storage

import (
	"errors"
	"fmt"
	"time"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/services/storage/internal/logstore"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Recover says what going on from a stopped node's old copy would lose and, with confirm, lets that copy take part
// again. It needs only the Config's Dir and Log.
func Recover(cfg Config, confirm bool) (report string, err error) {
	dir, err := disk.Lock(cfg.Dir, cfg.Log)
	if err != nil {
		return "", err
	}
	defer dir.Unlock()
	var store *logstore.Store
	err = dir.OpenExisting(func() (err error) {
		store, err = logstore.Open(kv.OnDisk(dir), false)
		return err
	})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	history, err := store.History()
	if err != nil {
		return "", err
	}
	if history.Lineage.Missed.Run == 0 {
		return "", fmt.Errorf("no node has found %s to be an old copy, so there is nothing to accept; "+
			"start the node", cfg.Dir)
	}
	if confirm {
		accepted := history.Lineage.Accepted(time.Now().UnixNano())
		err = store.Commit([]replica.Write{{Version: history.Version, Lineage: &accepted}})
	}
	return `This directory is an old copy: another node has seen the same store further.
If a newer copy of it exists, put that back instead. Going on from this one loses each
acknowledged record that neither it nor a running node has.
`, err
}
