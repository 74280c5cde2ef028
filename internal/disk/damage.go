package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/dgraph-io/badger/v4"

	"github.com/whitewater-go/whitewater/internal/disk/tablecheck"
)

// ErrDamaged marks a store that may have lost what it had synced. It needs evidence: a file that is missing, or whose
// bytes were read and are wrong. That a file cannot be read just now is none.
var ErrDamaged = errors.New("the data is damaged")

// AsDamage marks a library's complaint about what its files hold as ErrDamaged. A failed system call, or a read of a
// database that is closed, says nothing about the files, and is returned as it is.
func AsDamage(err error) error {
	if errors.Is(err, ErrDamaged) || !isEvidence(err) {
		return err
	}
	firstLine, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("%w: %s", ErrDamaged, firstLine)
}

func isEvidence(err error) bool {
	if errno, failed := errors.AsType[syscall.Errno](err); failed {
		return errors.Is(errno, fs.ErrNotExist)
	}
	// The libraries flatten many errors to text.
	text := err.Error()
	return !slices.ContainsFunc(innocentTexts(), func(innocent string) bool { return endsClause(text, innocent) })
}

// endsClause keeps a file's path, which may hold any words, from passing for an error's text.
func endsClause(text, clause string) bool {
	for _, after := range []string{"\n", " ", ",", ":"} {
		if strings.Contains(" "+text+"\n", " "+clause+after) {
			return true
		}
	}
	return false
}

var innocentTexts = sync.OnceValue(func() (texts []string) {
	for _, err := range []error{
		ErrFull, errFault, tablecheck.ErrUnread, context.Canceled, context.DeadlineExceeded, os.ErrClosed,
		badger.ErrDBClosed, badger.ErrDiscardedTxn, badger.ErrBlockedWrites,
	} {
		texts = append(texts, err.Error())
	}
	for errno := syscall.Errno(1); errno <= lastErrno; errno++ {
		if !errors.Is(errno, fs.ErrNotExist) {
			texts = append(texts, errno.Error())
		}
	}
	return texts
})

var errFault = errors.New("the disk failed under a mapped file; check that it has room, and is sound")

// blameCrash is AsDamage for what was recovered from a panic inside Badger, which meets some damaged files with one.
// A memory fault is how a mapped file reports a full disk or an I/O error.
func blameCrash(cause any) error {
	if _, fault := cause.(interface{ Addr() uintptr }); fault {
		return errFault
	}
	return AsDamage(fmt.Errorf("reading it panicked: %.200v", cause))
}

// checkReadable opens and reads from every file of the data. Libraries pass over some that they cannot read, so a
// wrong permission or a lack of file descriptors can look like a file that is missing or empty.
func (d *Dir) checkReadable() error {
	return filepath.WalkDir(d.Path(""), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			err = readStart(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

func readStart(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, io.LimitReader(file, 4<<10))
	return err
}
