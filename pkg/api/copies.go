package api

import "encoding/json"

// InspectCopies is INSPECT STATESTORE and INSPECT INDEX. It answers with a list of CopyStatus.
type InspectCopies struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// InspectCollisions is INSPECT COLLISIONS. It answers with Collisions.
type InspectCollisions struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Unfit, as in INSPECT UNFIT, lists every key whose latest record is no row, each with its Reason.
	Unfit bool `json:"unfit,omitempty"`
	// Limit defaults to 256.
	Limit *int64    `json:"limit,omitempty"`
	After PageToken `json:"after,omitempty"`
}

// Tag implements Command.
func (InspectCopies) Tag() string { return "inspect_copies" }

// Validate implements Command.
func (c InspectCopies) Validate() error { return checkRowset(c.Kind, c.Name) }

// Tag implements Command.
func (InspectCollisions) Tag() string { return "inspect_collisions" }

// Validate implements Command.
func (c InspectCollisions) Validate() error { return checkRowset(c.Kind, c.Name) }

func checkRowset(kind Kind, name string) error {
	if kind != KindStateStore && kind != KindIndex {
		return Disallow("the kind %.40q has no rows", kind).WithRemedy("use state_store or index")
	}
	return CheckName(name)
}

// CopyStatus is how one index node's copy of a StateStore or an Index stands.
type CopyStatus struct {
	Node       string `json:"node"`
	Generation uint64 `json:"generation"`
	// Ready says that the copy has reached its Feed's end at least once, and serves reads.
	Ready  bool `json:"ready"`
	Behind bool `json:"behind"`
	// Problem says why the copy cannot go on, or why nothing is known of it.
	Problem  string `json:"problem,omitempty"`
	Sequence uint64 `json:"sequence"`
	Rows     int64  `json:"rows"`
	Bytes    int64  `json:"bytes"`
	// Digest is the same on copies that have the same Sequence.
	Digest string `json:"digest"`
	// Collisions counts the records that lost a unique claim, and Skipped those that
	// broke the schema or a limit. LastSkipped says why the latest did.
	Collisions  uint64 `json:"collisions"`
	Skipped     uint64 `json:"skipped"`
	LastSkipped string `json:"last_skipped,omitempty"`
	// Unfit counts the keys that have no row now, because their latest record was one of those.
	Unfit uint64 `json:"unfit"`
	// Refusal says which row stood in the way of the latest ALTER, if one did.
	Refusal string `json:"alter_refusal,omitempty"`
	// TrimmedAt is the ingest time through which the journal or the source Feed holds no records.
	TrimmedAt Nanos `json:"trimmed_at_ns,omitempty"`
	// RefilledFrom names the peer whose snapshot the copy last started from.
	RefilledFrom string `json:"refilled_from,omitempty"`
}

// Collision is a key whose latest record lost a unique claim.
type Collision struct {
	Key []byte `json:"key_base64"`
	// Primary spells Key, and HolderPrimary Holder, in a table with a primary key. A record that is no row's has none.
	Primary       []json.RawMessage `json:"primary_key,omitempty"`
	HolderPrimary []json.RawMessage `json:"holder_primary_key,omitempty"`
	// NamedKey is empty in an Index.
	NamedKey string  `json:"named_key,omitempty"`
	Values   []Value `json:"values"`
	// Holder is the key of the row that has the tuple.
	Holder []byte `json:"holder_key_base64"`
	// Cursor is the losing record's.
	Cursor Cursor `json:"cursor"`
	// Reason and Payload are given by INSPECT UNFIT. Only a record that lost a claim has Values and a Holder.
	Reason  string `json:"reason,omitempty"`
	Payload []byte `json:"payload_base64,omitempty"`
}

// Collisions is a page of them, in key order.
type Collisions struct {
	// Total counts every record that ever lost, including those superseded since.
	Total      uint64      `json:"total"`
	Collisions []Collision `json:"collisions"`
	Next       *PageToken  `json:"next"`
}
