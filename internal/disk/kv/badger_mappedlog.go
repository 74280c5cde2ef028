package kv

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/whitewater-go/whitewater/internal/disk"
)

// stepBytes is the most that one page fault allocates, and the step in which logs are given blocks.
const stepBytes = 2 << 20

func wholeSteps(bytes int64) int64 { return (bytes + stepBytes - 1) / stepBytes * stepBytes }

// mappedLog follows the newest of Badger's write-ahead logs, or of its value logs. Each is a long sparse file that is
// filled from its start through a memory map. It belongs to the committer.
type mappedLog struct {
	dir, extension string
	// digits is the width of the number in a file's name.
	digits int
	log    *slog.Logger

	number int
	// What Badger had written was last seen to end by seen, and will end by end. The file has blocks up to allocated.
	seen, end, allocated int64
}

func (l *mappedLog) path(number int) string {
	return filepath.Join(l.dir, fmt.Sprintf("%0*d%s", l.digits, number, l.extension))
}

// open finds the file that Badger is writing to.
func (l *mappedLog) open() (*os.File, error) {
	if !exists(l.path(l.number)) || exists(l.path(l.number+1)) {
		files, err := os.ReadDir(l.dir)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			number, err := strconv.Atoi(strings.TrimSuffix(file.Name(), l.extension))
			if err == nil && number > l.number {
				l.number = number
				l.seen = 0
				l.end = 0
				l.allocated = 0
			}
		}
	}
	return os.OpenFile(l.path(l.number), os.O_WRONLY, 0)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// extend sees that Badger can add so many bytes. It fails only for lack of room.
func (l *mappedLog) extend(r *disk.Reserve, bytes int64) error {
	file, err := l.open()
	if err != nil {
		return r.AwaitRoom(func() error { return r.MakeRoom(bytes) })
	}
	defer file.Close()
	// The file is asked, since Badger also writes to it by itself when it reclaims a value log.
	if end, known := writtenEnd(file, l.seen); known {
		l.seen, l.end = end, end
	}
	l.end += bytes
	want := wholeSteps(l.end)
	if want <= l.allocated {
		return nil
	}
	err = r.Allocate(file, l.allocated, want-l.allocated)
	if err == nil {
		l.allocated = want
	}
	if err == nil || disk.IsFull(err) {
		return err
	}
	if !errors.Is(err, errors.ErrUnsupported) {
		l.log.Warn("cannot allocate disk space ahead of a write", "error", err)
	}
	return r.AwaitRoom(func() error { return r.MakeRoom(bytes) })
}

func writtenEnd(file *os.File, from int64) (end int64, known bool) {
	end, seekErr := nextHole(file, from)
	info, err := file.Stat()
	return end, seekErr == nil && err == nil && end < info.Size()
}

// longestLog is how much the longest of the files with an extension holds, at most.
func longestLog(dir, extension string) (bytes int64) {
	files, _ := os.ReadDir(dir) // without the directory there are none, and Badger reports any other failure
	for _, entry := range files {
		if filepath.Ext(entry.Name()) != extension {
			continue
		}
		if file, err := os.Open(filepath.Join(dir, entry.Name())); err == nil {
			end, _ := nextHole(file, 0) // which fails on an empty file
			bytes = max(bytes, end)
			_ = file.Close()
		}
	}
	return bytes
}
