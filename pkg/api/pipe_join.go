package api

import (
	"cmp"
	"regexp"
	"slices"
	"time"
)

// The limits and defaults of DEDUPLICATE and JOIN.
const (
	// DefaultHeldBytes stands in for a byte limit that is not set. The highest is MaxWindowBytes.
	DefaultHeldBytes = 512 << 20
	// DefaultJoinGrace stands in for a grace that is not set, and MinJoinGrace is the least that may be.
	DefaultJoinGrace = 10 * time.Second
	MinJoinGrace     = 100 * time.Millisecond
)

// The metadata that a join adds to records.
const (
	JoinMatched = "join.matched"
	// JoinPayload is the partner's payload. It is left out if Select or Each makes the output.
	JoinPayload = "join.payload"
)

// Deduplication filters out a record if one with the same value, and near it in event time, has passed.
type Deduplication struct {
	By        Field         `json:"by"`
	Within    time.Duration `json:"within_ns"`
	ByteLimit int64         `json:"byte_limit,omitempty"`
}

// Join pairs each record with those of another Feed that have the same value, and are near it in event time.
// docs/joins.md gives the rules of its options.
type Join struct {
	// Left is a field of the source's records, and Right one of the other Feed's.
	Left   Field         `json:"left"`
	Right  Field         `json:"right"`
	Within time.Duration `json:"within_ns"`
	// TimeField gives the other Feed's event times. It defaults to the Operation's.
	TimeField *Field `json:"time_field,omitempty"`
	// OnMiss defaults to MissDrop.
	OnMiss MissPolicy `json:"on_miss,omitempty"`
	// Grace is the ingest time for which a Feed's records may come in any order.
	Grace time.Duration `json:"grace_ns,omitempty"`
	// Idle, unless zero, is the silence of both Feeds after which every record that waits is a miss.
	Idle      time.Duration `json:"idle_ns,omitempty"`
	ByteLimit int64         `json:"byte_limit,omitempty"`
}

// checkJoins judges DEDUPLICATE, JOIN and FROM STATESTORE.
func (c DefinePipe) checkJoins() error {
	op := c.Operation
	if (op.Join != nil) != (c.JoinFeed != "") {
		return Disallow("a join goes with a Feed to join").WithRemedy("give both join and join_feed, or neither")
	}
	if op.Join != nil && c.Subscription != "" {
		return Disallow("a join reads both its Feeds in step, so it needs a Subscription of its own").
			WithRemedy("write FROM FEED, with START AT if it is not to begin at the first record")
	}
	return cmp.Or(op.Deduplicate.check(), op.Join.check(), c.checkStoreSource())
}

func (d *Deduplication) check() error {
	if d == nil {
		return nil
	}
	return cmp.Or(d.By.Check(MaxPipePathBytes), checkHeld("DEDUPLICATE", d.Within, d.ByteLimit))
}

func (j *Join) check() error {
	switch {
	case j == nil:
		return nil
	case !slices.Contains([]MissPolicy{"", MissForward, MissDrop, MissQuarantine}, j.OnMiss):
		return Disallow("%.32q is not a policy for a miss", j.OnMiss).WithRemedy("use forward, drop or quarantine")
	case j.Left.Type != "" && j.Right.Type != "" && j.Left.Type != j.Right.Type:
		return Disallow("a %s never equals a %s", j.Left.Type, j.Right.Type).
			WithRemedy("read both fields of ON as one type")
	case j.Grace != 0 && j.Grace < MinJoinGrace:
		return Disallow("the join's grace is %v", j.Grace).WithRemedy("make it at least %v", MinJoinGrace)
	case j.Idle != 0 && j.Idle < cmp.Or(j.Grace, DefaultJoinGrace):
		return Disallow("the join's IDLE of %v is shorter than its grace", j.Idle).
			WithRemedy("make it longer, or give a GRACE of no more than that")
	case j.TimeField == nil:
	case j.TimeField.Type != "" && j.TimeField.Type != AsTimestamp:
		return Disallow("TIME is read as a timestamp, not as %s", j.TimeField.Type).WithRemedy("leave AS out")
	case j.TimeField.Check(MaxPipePathBytes) != nil:
		return j.TimeField.Check(MaxPipePathBytes)
	}
	return cmp.Or(
		j.Left.Check(MaxPipePathBytes), j.Right.Check(MaxPipePathBytes), checkHeld("JOIN", j.Within, j.ByteLimit))
}

func checkHeld(clause string, within time.Duration, byteLimit int64) error {
	switch {
	case within <= 0:
		return Disallow("%s looks within %v", clause, within).WithRemedy("make that above zero")
	case byteLimit < 0 || byteLimit > MaxWindowBytes:
		return Disallow("the byte limit of %s is %d", clause, byteLimit).WithRemedy("use from 1 to %d", MaxWindowBytes)
	}
	return nil
}

// checkStoreSource refuses what cannot follow a store, whose rows change and go.
func (c DefinePipe) checkStoreSource() error {
	const viaFeed = "send the store TO FEED with one Pipe, and read that Feed with a second"
	op := c.Operation.WithDefaults()
	switch {
	case c.Store == "":
		return nil
	case c.Start != Start{}:
		return Disallow("a Pipe from a StateStore begins with all its rows").WithRemedy("leave the start out")
	case op.Deduplicate != nil || op.Join != nil:
		return Disallow("DEDUPLICATE and JOIN are for records, not for rows that change").WithRemedy(viaFeed)
	case op.Kind != OperationWindow:
		return nil
	case op.Compute == nil:
		return Disallow("the totals of a StateStore need names").WithRemedy("write them as COMPUTE name = aggregate")
	case op.Enriches():
		return Disallow("totals cannot take back a row whose lookup may have changed").
			WithRemedy("enrich TO FEED with one Pipe, keep that Feed in a table, and compute from the table")
	case slices.ContainsFunc(op.Expressions(), namesRecordTime.MatchString):
		return Disallow("totals cannot take back a row by the time at which it was written").
			WithRemedy("use a time that the row holds, in place of event_time and ingest_time")
	}
	return nil
}

// namesRecordTime matches CEL's variables, and not members or strings of the same names.
var namesRecordTime = regexp.MustCompile(`(^|[^.\w"'])(event|ingest)_time\b`)
