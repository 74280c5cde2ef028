package kv

import (
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv/tablecheck"
)

// asDamage is disk.AsDamage for Badger's errors. Those listed here say nothing about the files.
func asDamage(err error) error {
	return disk.AsDamage(err,
		errFault, tablecheck.ErrTransient, badger.ErrDBClosed, badger.ErrDiscardedTxn, badger.ErrBlockedWrites)
}

var errFault = errors.New("the disk failed under a mapped file; check that it has room, and is sound")

// panicAsDamage is asDamage for what was recovered from a panic inside Badger, which meets some damaged files with one.
// A memory fault is how a mapped file reports a full disk or an I/O error.
func panicAsDamage(cause any) error {
	if _, fault := cause.(interface{ Addr() uintptr }); fault {
		return errFault
	}
	return asDamage(fmt.Errorf("reading it panicked: %.200v", cause))
}
