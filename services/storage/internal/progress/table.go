// Package progress keeps the positions of Readers, and the frontiers and leases of
// Subscriptions. It is the state machine of a system range.
//
// An acknowledged position never falls, but by a seek or when a dropped Pipe gives
// records back. A key window is granted to one lease at a time, and only an ack that
// names the grant moves its frontier.
//
// The range's owner decides each call in its Proposer, and logs those that change
// something. Every replica applies the log to its Table. No record is read here:
// gateways say what they have found in the Feeds. So any call may rest on a view that
// is out of date, or come from a gateway whose client has long given up. Each such race
// is argued where the code guards against it.
//
// Messages become stored types in call.go, and stored types become messages in answer.go.
//
// The package touches no clock, disk or socket. Its values belong to one goroutine.
package progress

import (
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Table is the progress that a range's log adds up to. The zero Table is empty.
type Table struct {
	resources map[uuid.UUID]*resource
}

// Apply runs a command that a Proposer has logged.
func (t *Table) Apply(logged []byte) error {
	var c command
	if err := json.Unmarshal(logged, &c); err != nil {
		return fmt.Errorf("decoding a progress command: %w", err)
	}
	if c.Op == opForget {
		delete(t.resources, c.Resource)
		return nil
	}
	r := t.resources[c.Resource]
	if r == nil {
		r = newResource(c)
	}
	change, err := r.decide(c)
	if err != nil {
		return fmt.Errorf("a replica refuses the %s that its owner logged: %w", c.Op, err)
	}
	r.commit(c, change)
	if t.resources == nil {
		t.resources = map[uuid.UUID]*resource{}
	}
	t.resources[c.Resource] = r
	return nil
}

// Copy tells an operator what this replica has of a Subscription.
func (t *Table) Copy(id uuid.UUID, now order.Stamp) api.ProgressReplica {
	r := t.resources[id]
	if r == nil || r.Subscription == nil {
		return api.ProgressReplica{}
	}
	var report api.ProgressReplica
	report.CommittedSequence = r.Sequence
	report.MemberCount = len(r.Subscription.Members)
	for range r.Subscription.liveLeases(now) {
		report.LeaseCount++
	}
	return report
}

// Encode gives equal bytes for equal Tables, and none for an empty one.
func (t *Table) Encode() []byte {
	if len(t.resources) == 0 {
		return nil
	}
	return encode(t.resources)
}

// Decode reads what Encode wrote.
func Decode(data []byte) (t Table, err error) {
	if len(data) > 0 {
		err = json.Unmarshal(data, &t.resources)
	}
	return t, err
}

func encode[Stored command | *resource | map[uuid.UUID]*resource](value Stored) []byte {
	data, _ := json.Marshal(value) // plain data always encodes
	return data
}
