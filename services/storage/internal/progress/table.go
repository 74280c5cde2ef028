// Package progress keeps the places of Readers, and the frontiers and leases of
// Subscriptions. It is the state machine of a system range.
//
// An acknowledged position never falls, but by a seek. A key window is granted to one
// lease at a time, and only an ack that names the grant moves its frontier.
//
// The range's owner decides each call at its Desk, and logs those that change
// something. Every replica applies the log to its Table. No record is read here:
// gateways say what they have found in the Feeds.
//
// The package touches no clock, disk or socket. Its values belong to one goroutine.
package progress

import (
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// The owner's own commands.
const (
	// opLapse does what has fallen due with time.
	opLapse storagerpc.Op = "lapse"
	// opForget ends a resource that has been dropped.
	opForget storagerpc.Op = "forget"
)

// command is a call as it is logged, with all that the owner added to it.
type command struct {
	storagerpc.ProgressCall
	Now order.Stamp `json:"now"`
	// Fetches have been counted by the owner alone since the command before.
	Fetches uint64 `json:"fetches,omitempty"`
	// Award is what the owner made of an Offer, which is not logged.
	Award *award `json:"award,omitempty"`
	// Rules are those of the owner that logged it.
	Rules rules `json:"rules,omitempty"`
}

// rules number the changes to what a command does. A log is replayed by later releases, and each
// command must then do just what it did when it was logged. Those of release 1 have the number zero.
type rules uint8

const (
	// keepLapsedAndUntold remembers the page of a lease that runs out, and a gap until it has been told.
	keepLapsedAndUntold rules = 1
	// noteAckHabit records, at a session's first ack, whether its client acknowledges each page.
	noteAckHabit rules = 2
	// renumberOnDetach leaves a member its windows when a dropped Pipe's records return to them.
	renumberOnDetach rules = 3

	currentRules = renumberOnDetach
)

// effect is the change that a command has been found to make. A nil one makes none.
// Judging and changing are apart because the owner must log in between.
type effect func()

// Table is the progress that a range's log adds up to. The zero Table is empty.
type Table struct {
	resources map[uuid.UUID]*resource
}

// Apply runs a command that a Desk has logged.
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
		r = newResource(c.ProgressCall)
	}
	change, err := r.judge(c)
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
func (t *Table) Copy(id uuid.UUID, now order.Stamp) (report api.ProgressReplica) {
	if r := t.resources[id]; r != nil && r.Subscription != nil {
		report.CommittedSequence, report.MemberCount = r.Sequence, len(r.Subscription.Members)
		for range r.Subscription.live(now) {
			report.LeaseCount++
		}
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

func encode[Plain any](value Plain) []byte {
	data, _ := json.Marshal(value) // plain data always encodes
	return data
}
