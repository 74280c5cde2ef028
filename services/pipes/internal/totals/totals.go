// Package totals groups records, cuts them into windows and keeps their aggregates. It is the one engine of a window
// and of COMPUTE, which differ only in the form of their rows.
//
// What comes out depends on the records and their stamps alone: not on how they are cut into Steps, nor on when those
// are run. A row's totals only ever take in more records, unless a view takes some back.
//
// The package touches no clock, disk or socket.
package totals

import (
	"cmp"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

const (
	// maxGroupBytesInAll bounds a group's length times the windows that a record lies in.
	maxGroupBytesInAll = 1 << 20
	// maxValueBytes bounds a value, and maxShownBytes all those that one row shows.
	maxValueBytes = 16 << 10
	maxShownBytes = 512 << 10
)

// Step is the journal Entry in the making. It keeps each kind of thing in the order in which it is given.
type Step interface {
	Full() bool
	// Reserve counts bytes that Flush will add.
	Reserve(bytes int)
	// Save adds a Change, which Restore will be given.
	Save(key, value []byte)
	Store(row journal.Row)
	Emit(content api.Content)
	StoreSequence() uint64
}

// Definition is what to total, and where the totals go.
type Definition struct {
	// Operation is a window that has its defaults, and has been checked.
	api.Operation
	Emits bool
	// View says that records may be taken back.
	View bool
}

// form is how rows are keyed and written. Keys sort by group, and then by time.
type form interface {
	appendGroup(to []byte, record *extract.Record) ([]byte, error)
	appendKey(to, group []byte, start int64) []byte
	// group undoes appendKey.
	group(key string) string
	storeKey(r *row) []byte
	stored(r *row) journal.Row
	result(r *row, storeSequence uint64) api.Content
}

// closing is the rule by which windows close, and records are late.
type closing uint8

const (
	notAtAll closing = iota
	byClock
	byWatermark
)

// rules is a Definition, ready for use. Durations are in nanoseconds, and zero if they were not given.
type rules struct {
	// form is either panes or table, and the other is nil.
	form       form
	panes      *panes
	table      *table
	aggregates []aggregate

	windowed bool
	calendar calendar
	// zone is that of timestamps which name none.
	zone *time.Location
	// gap is a session's.
	gap int64

	closing closing
	// delay is WATERMARK or MAX_LATE, and lifetime EXPIRE. grace is one more than GRACE, which includes its end.
	delay, grace, idle, lifetime int64
	emits, view                  bool
	// closes says that it makes a difference when a window closes, and forgets that it may then leave the state.
	closes, forgets bool
	// yields says that windows neither close nor expire, so that the oldest must give way at the byte limit.
	yields bool

	keyLimit, groupLimit, rowBytes int
	byteLimit                      int64
}

// Totals belongs to one goroutine. Restore comes before any other call.
type Totals struct {
	rules
	head
	headDirty bool
	rows
	sources    []*source
	sourceByID map[uuid.UUID]*source
	ceiling    int64
	// restored has the rows by id, until the first call that is not Restore.
	restored map[string]*row

	// blank is a row with no records. The rest are used again for each record.
	blank   *row
	facts   []fact
	inHand  *fact
	spans   []span
	targets []target
	key     []byte
}

// head is the state that belongs to no row and no Feed.
type head struct {
	// clock is the ingest time up to which the source has been read, and began what it was at the first record.
	clock, began int64
	// floor is the latest end of a window that has left the state.
	floor  int64
	lastID uint64
	held   bool
}

// New makes Totals of no records.
func New(d Definition) (*Totals, error) {
	t := &Totals{head: head{floor: dawn}, rows: newRows(), sourceByID: map[uuid.UUID]*source{}, ceiling: never}
	t.emits, t.view = d.Emits, d.View
	if err := t.setWindows(d); err != nil {
		return nil, err
	}
	if d.Compute == nil {
		t.setPanes(d)
	} else if err := t.setTable(d); err != nil {
		return nil, err
	}
	t.setClosing(d)
	t.setLimits(d)
	t.blank = &row{accumulators: t.newAccumulators()}
	return t, nil
}

func nanos(d *time.Duration) int64 { return int64(*cmp.Or(d, new(time.Duration))) }

func (t *Totals) setWindows(d Definition) (err error) {
	t.windowed, t.gap = d.Windowed(), int64(d.Session)
	t.calendar = calendar{width: int64(d.Width), step: int64(d.Step()), months: int64(d.Months)}
	if d.Compute != nil && d.Width > 0 && t.calendar.step%week == 0 {
		t.calendar.origin = firstMonday
	}
	if d.Zone != "" {
		t.zone, err = scalar.Zone(d.Zone)
	}
	if d.Compute != nil {
		t.calendar.zone = t.zone
	}
	return err
}

func (t *Totals) setClosing(d Definition) {
	t.delay, t.lifetime = nanos(cmp.Or(d.Watermark, d.MaxLate)), nanos(d.Expire)
	t.idle = cmp.Or(nanos(d.Idle), int64(api.DefaultWindowIdle))
	if d.Grace != nil {
		t.grace = plus(nanos(d.Grace), 1)
	}
	if d.Watermark != nil {
		t.closing = byWatermark
	} else if d.MaxLate != nil {
		t.closing = byClock
	}
	// A table's row that is to expire stays in the state, so that it can be deleted then.
	t.forgets = t.panes != nil || t.lifetime == 0
	t.closes = t.closing != notAtAll && (t.emits || t.table != nil)
	t.yields = t.table != nil && t.windowed && !t.view && t.closing == notAtAll && t.lifetime == 0
}

func (t *Totals) setLimits(d Definition) {
	t.keyLimit = int(*cmp.Or(d.KeyLimit, new(int64)))
	t.byteLimit = *cmp.Or(d.ByteLimit, new(int64(api.DefaultWindowBytes)))
	const encoding = 3 // the bytes around a group's text
	t.groupLimit = min(api.MaxGroupBytes, maxGroupBytesInAll/d.Overlap()) + encoding
	shown := 0
	for _, a := range t.aggregates {
		shown += a.shown
	}
	for i := range t.aggregates {
		a := &t.aggregates[i]
		a.valueLimit = maxValueBytes
		if a.shown > 0 {
			a.valueLimit = min(maxValueBytes, maxShownBytes/shown)
		}
	}
}
