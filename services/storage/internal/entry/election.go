package entry

import (
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Election is the data of an owner's first entry. It has the kind None, and holds only the tag that the owner drew
// for its term. In the first release that entry was empty.
func Election(tag uint64) []byte { return wire.Encoder{version, byte(None)}.U64(tag) }

// IsElection reports whether a Raft entry is an owner's first.
func IsElection(raw *raftpb.Entry) bool {
	data := raw.GetData()
	return raw.GetType() == raftpb.EntryNormal && (len(data) == 0 || len(data) > 1 && Kind(data[1]) == None)
}

// TagOf is the tag in an owner's first entry, or zero.
func TagOf(raw *raftpb.Entry) uint64 {
	if !IsElection(raw) {
		return 0
	}
	d := wire.Decode(raw.GetData())
	d.U8() // the version
	d.U8() // the kind
	return d.U64()
}
