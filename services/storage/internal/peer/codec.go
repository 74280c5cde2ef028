package peer

import (
	"encoding/json"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// The frames between storage nodes.
const (
	kindRaft      wire.Kind = 32
	kindKeepalive wire.Kind = 33
	kindPing      wire.Kind = 34
	kindPong      wire.Kind = 35
	kindOther     wire.Kind = 36
	kindFetched   wire.Kind = 37
)

// maxFrameBytes is a fetched chunk that ends with the largest entry.
const maxFrameBytes = FetchBytes + batch.MaxFrameBytes

// other is any message but Raft's. These are rare, so they travel as JSON.
type other struct {
	Range        uuid.UUID             `json:"range"`
	Offer        *replica.Offer        `json:"offer,omitempty"`
	Conflict     *replica.Conflict     `json:"conflict,omitempty"`
	RemovalCheck *replica.RemovalCheck `json:"removal_check,omitempty"`
}

func encode(m replica.Message) wire.Frame {
	if m.Raft != nil {
		return encodeRaft(m.Range, m.Raft, m.Point)
	}
	body, _ := json.Marshal(other{m.Range, m.Offer, m.Conflict, m.RemovalCheck}) // plain data always encodes
	return wire.NewFrame(kindOther, body)
}

func decode(kind wire.Kind, body []byte) (replica.Message, error) {
	if kind == kindRaft {
		return decodeRaft(body)
	}
	var m other
	err := json.Unmarshal(body, &m)
	return replica.Message{Range: m.Range, Offer: m.Offer, Conflict: m.Conflict, RemovalCheck: m.RemovalCheck}, err
}

// encodeRaft frames a message with its entries' data beside it, uncopied.
func encodeRaft(rng uuid.UUID, m *raftpb.Message, p replica.Point) wire.Frame {
	entries := m.GetEntries()
	header := make(wire.Encoder, 0, 96+12*len(entries)).UUID(rng).U8(uint8(m.GetType())).
		Uvarint(m.GetTo()).Uvarint(m.GetFrom()).Uvarint(m.GetTerm()).Uvarint(m.GetLogTerm()).Uvarint(m.GetIndex()).
		Uvarint(m.GetCommit()).Bool(m.GetReject()).Uvarint(m.GetRejectHint()).Blob(m.GetContext()).
		Uvarint(p.Index).Uvarint(p.Term).U64(p.Tag).Count(len(entries))
	parts := make([][]byte, 1, 1+len(entries))
	for _, e := range entries {
		header = header.Uvarint(e.GetIndex()).Uvarint(e.GetTerm()).U8(uint8(e.GetType())).Count(len(e.GetData()))
		parts = append(parts, e.GetData())
	}
	parts[0] = header
	return wire.NewFrame(kindRaft, parts...)
}

// decodeRaft gives entries that keep the body's memory.
func decodeRaft(body []byte) (replica.Message, error) {
	d := wire.Decode(body)
	rng := d.UUID()
	m := &raftpb.Message{
		Type:       raftpb.MessageType(d.U8()).Enum(),
		To:         new(d.Uvarint()),
		From:       new(d.Uvarint()),
		Term:       new(d.Uvarint()),
		LogTerm:    new(d.Uvarint()),
		Index:      new(d.Uvarint()),
		Commit:     new(d.Uvarint()),
		Reject:     new(d.U8() == 1),
		RejectHint: new(d.Uvarint()),
		Context:    d.Blob(),
	}
	point := replica.Point{Index: d.Uvarint(), Term: d.Uvarint(), Tag: d.U64()}
	sizes := make([]uint64, d.Count(4))
	for i := range sizes {
		m.Entries = append(m.Entries, &raftpb.Entry{
			Index: new(d.Uvarint()),
			Term:  new(d.Uvarint()),
			Type:  raftpb.EntryType(d.U8()).Enum(),
		})
		sizes[i] = d.Uvarint()
	}
	for i, size := range sizes {
		m.Entries[i].Data = d.Bytes(size)
	}
	return replica.Message{Range: rng, Raft: m, Point: point}, d.Finish()
}
