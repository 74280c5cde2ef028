package disktest

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
)

// sectorBytes are written whole or not at all.
const sectorBytes = 512

// file implements disk.File.
type file struct {
	volume *Volume
	// data is what a read sees.
	data []byte
	// unsynced has, for each sector written since the last sync, what the disk holds there.
	unsynced   []sector
	syncedSize int
	// written is where the last write ended, which is where rot is worth putting.
	written int
}

type sector struct {
	at   int
	data []byte
}

func (f *file) ReadAt(into []byte, offset int64) (int, error) {
	n := copy(into, f.data[min(int(offset), len(f.data)):])
	if n < len(into) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) WriteAt(data []byte, offset int64) (int, error) {
	if err := f.volume.fault("write"); err != nil {
		return 0, err
	}
	from, to := int(offset), int(offset)+len(data)
	if len(f.unsynced) == 0 {
		f.syncedSize = len(f.data)
	}
	for at := from - from%sectorBytes; at < to; at += sectorBytes {
		f.remember(at)
		if at >= f.syncedSize {
			break // the rest is beyond the synced size too
		}
	}
	f.data = append(f.data, make([]byte, max(to-len(f.data), 0))...)
	f.written = to
	return copy(f.data[from:], data), nil
}

func (f *file) remember(at int) {
	if !slices.ContainsFunc(f.unsynced, func(s sector) bool { return s.at == at }) {
		synced := f.data[min(at, f.syncedSize):min(at+sectorBytes, f.syncedSize)]
		f.unsynced = append(f.unsynced, sector{at, bytes.Clone(synced)})
	}
}

func (f *file) Sync() error {
	if err := f.volume.fault("sync"); err != nil {
		return err
	}
	f.unsynced = f.unsynced[:0]
	return nil
}

func (f *file) SyncData() error { return f.Sync() }

// loseUnsynced keeps any of the sectors written since the last sync, and any of the growth.
func (f *file) loseUnsynced(random *rand.Rand) {
	if len(f.unsynced) == 0 {
		return
	}
	for _, old := range f.unsynced {
		if random.IntN(2) == 0 {
			copy(f.data[old.at:], old.data)
		}
	}
	f.data = f.data[:f.syncedSize+random.IntN(len(f.data)-f.syncedSize+1)]
	f.unsynced = nil
}

func (f *file) rot(random *rand.Rand) {
	if within := min(f.written, len(f.data)); within > 0 {
		f.data[random.IntN(within)] ^= 1 << random.IntN(8)
	}
}

func (f *file) PunchHole(offset, length int64) {
	clear(f.data[min(int(offset), len(f.data)):min(int(offset+length), len(f.data))])
}

func (f *file) DropCached(_, _ int64) {}

func (f *file) Close() error { return nil }
