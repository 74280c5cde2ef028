package consensus

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

// The layout of raft.FileSnapshotStore.
const (
	snapshotsDir     = "snapshots"
	metaFile         = "meta.json"
	unfinishedSuffix = ".tmp"
)

const metaCopyPrefix = "SnapshotHeading"

var snapshotIndexName = []byte("SnapshotIndex")

// Raft keeps a snapshot's index, term and voters in a file with no checksum, so the store has a copy.
func metaCopyName(index uint64) []byte { return fmt.Append(nil, metaCopyPrefix, index) }

func encodeMeta(term uint64, group raft.Configuration, groupIndex uint64) []byte {
	return fmt.Appendf(nil, "%d %d %x", term, groupIndex, raft.EncodeConfiguration(group))
}

// snapshots notes each finished snapshot in the store. Raft passes over one that
// it cannot read, and would then vote with a shorter history than it once had.
type snapshots struct {
	raft.SnapshotStore
	store *store
	// dir has a directory for each snapshot.
	dir string
}

// List fails unless it finds the newest snapshot ever finished.
func (s snapshots) List() ([]*raft.SnapshotMeta, error) {
	newest, err := s.store.GetUint64(snapshotIndexName)
	if err != nil {
		return nil, err
	}
	found, err := s.SnapshotStore.List()
	if err != nil {
		return nil, disk.AsDamage(err)
	}
	listed := len(found) > 0 && found[0].Index >= newest
	if newest > 0 && !listed {
		return nil, s.explainUnlisted(newest)
	}
	return found, nil
}

// explainUnlisted tells a lost snapshot from one that could not be read for now. Raft's List skips both in
// silence, and only the first is a reason to set the voter's data aside.
func (s snapshots) explainUnlisted(index uint64) error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return disk.AsDamage(err)
	}
	for _, entry := range entries {
		if !entry.IsDir() || strings.HasSuffix(entry.Name(), unfinishedSuffix) {
			continue
		}
		meta, err := readMeta(filepath.Join(s.dir, entry.Name(), metaFile))
		switch {
		case errors.Is(err, disk.ErrDamaged):
			continue
		case err != nil:
			return fmt.Errorf("looking for the snapshot at entry %d: %w", index, err)
		case meta.Index >= index:
			return fmt.Errorf("the snapshot at entry %d is there, but could not be read a moment ago", index)
		}
	}
	return fmt.Errorf("%w: the snapshot at entry %d is missing", disk.ErrDamaged, index)
}

// readMeta fails with disk.ErrDamaged for a file that Raft will never accept.
func readMeta(path string) (raft.SnapshotMeta, error) {
	var meta struct {
		raft.SnapshotMeta
		CRC []byte
	}
	encoded, err := os.ReadFile(path)
	if err != nil {
		return meta.SnapshotMeta, disk.AsDamage(err)
	}
	err = json.NewDecoder(bytes.NewReader(encoded)).Decode(&meta)
	if err != nil || meta.Version < raft.SnapshotVersionMin || meta.Version > raft.SnapshotVersionMax {
		return meta.SnapshotMeta, fmt.Errorf("%w: %s is malformed", disk.ErrDamaged, path)
	}
	return meta.SnapshotMeta, nil
}

// check makes sure that the newest snapshot ever finished is there and whole.
func (s snapshots) check() error {
	newest, err := s.store.GetUint64(snapshotIndexName)
	if err != nil || newest == 0 {
		return err
	}
	found, err := s.List()
	if err != nil {
		return err
	}
	meta := found[0]
	want, err := s.store.Get(metaCopyName(meta.Index))
	if err != nil {
		return err
	}
	if !bytes.Equal(want, encodeMeta(meta.Term, meta.Configuration, meta.ConfigurationIndex)) {
		const cause = "%w: the snapshot at entry %d is not described as it was when it was made"
		return fmt.Errorf(cause, disk.ErrDamaged, meta.Index)
	}
	_, file, err := s.Open(meta.ID)
	if err != nil {
		return disk.AsDamage(err)
	}
	_, err = readSnapshot(file)
	if err == nil || errors.Is(err, command.ErrNewerFormat) {
		return err
	}
	return disk.AsDamage(err)
}

func readSnapshot(file io.ReadCloser) (command.Machine, error) {
	defer file.Close()
	encoded, err := io.ReadAll(file)
	if err != nil {
		return command.Machine{}, err
	}
	return command.Restore(encoded)
}

func (s snapshots) Create(
	version raft.SnapshotVersion, index, term uint64,
	group raft.Configuration, groupIndex uint64, transport raft.Transport,
) (raft.SnapshotSink, error) {
	if err := s.store.Set(metaCopyName(index), encodeMeta(term, group, groupIndex)); err != nil {
		return nil, err
	}
	sink, err := s.SnapshotStore.Create(version, index, term, group, groupIndex, transport)
	return notedSink{sink, s.store, index}, err
}

type notedSink struct {
	raft.SnapshotSink
	store *store
	index uint64
}

func (s notedSink) Close() error {
	if err := s.SnapshotSink.Close(); err != nil {
		return err
	}
	return s.store.SetUint64(snapshotIndexName, s.index)
}
