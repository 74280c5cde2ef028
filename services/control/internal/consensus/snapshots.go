package consensus

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

const headingPrefix = "SnapshotHeading"

var snapshotIndexName = []byte("SnapshotIndex")

// Raft keeps a snapshot's index, term and voters in a file with no checksum, so the store has a copy.
func headingName(index uint64) []byte { return fmt.Append(nil, headingPrefix, index) }

func heading(term uint64, group raft.Configuration, groupIndex uint64) []byte {
	return fmt.Appendf(nil, "%d %d %x", term, groupIndex, raft.EncodeConfiguration(group))
}

// snapshots notes each finished snapshot in the store. Raft passes over one that
// it cannot read, and would then vote with a shorter history than it once had.
type snapshots struct {
	raft.SnapshotStore
	store *store
}

// check makes sure that the newest snapshot ever finished is there and whole.
func (s snapshots) check() error {
	noted, err := s.store.GetUint64(snapshotIndexName)
	if err != nil || noted == 0 {
		return err
	}
	found, err := s.List()
	if err != nil {
		return disk.AsDamage(err)
	}
	if len(found) == 0 || found[0].Index < noted {
		return fmt.Errorf("%w: the snapshot at entry %d is missing", disk.ErrDamaged, noted)
	}
	m := found[0]
	if want, err := s.store.Get(headingName(m.Index)); err != nil || !bytes.Equal(want, heading(m.Term, m.Configuration, m.ConfigurationIndex)) {
		return fmt.Errorf("%w: the snapshot at entry %d is not described as it was when it was made", disk.ErrDamaged, m.Index)
	}
	_, file, err := s.Open(m.ID)
	if err != nil {
		return disk.AsDamage(err)
	}
	if _, err := readSnapshot(file); errors.Is(err, command.ErrNewerFormat) {
		return err
	} else if err != nil {
		return disk.AsDamage(err)
	}
	return nil
}

func readSnapshot(file io.ReadCloser) (command.Machine, error) {
	defer file.Close()
	encoded, err := io.ReadAll(file)
	if err != nil {
		return command.Machine{}, err
	}
	return command.Thaw(encoded)
}

func (s snapshots) Create(version raft.SnapshotVersion, index, term uint64, group raft.Configuration, groupIndex uint64, transport raft.Transport) (raft.SnapshotSink, error) {
	if err := s.store.Set(headingName(index), heading(term, group, groupIndex)); err != nil {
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
