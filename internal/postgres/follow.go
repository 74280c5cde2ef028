package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/whitewater-go/whitewater/internal/postgres/capture"
)

// Changes are written when the stream pauses, or when this many are queued, whatever their transactions.
const (
	maxQueuedChanges = 2000
	maxQueuedBytes   = 4 << 20
)

// follow reads the stream until something fails.
func (s *session) follow(ctx context.Context) error {
	for {
		e, err := s.stream.next()
		if err == nil {
			err = s.handle(ctx, e)
		}
		full := s.queued.changes >= maxQueuedChanges || s.queued.bytes >= maxQueuedBytes
		if err == nil && (full || s.stream.drained()) {
			err = s.writeQueued(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) handle(ctx context.Context, e event) error {
	switch m := e.message.(type) {
	case nil:
		if s.transaction == nil {
			// This is what moves the slot on while the tables are idle.
			return s.reach(ctx, e.read)
		}
	case *pglogrepl.BeginMessage:
		s.transaction = m
		return s.reach(ctx, m.FinalLSN)
	case *pglogrepl.CommitMessage:
		s.transaction = nil
		return s.reach(ctx, m.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		return s.describe(ctx, m)
	case *pglogrepl.InsertMessage:
		return s.enqueue(ctx, m.RelationID, "insert", nil, m.Tuple, e.bytes)
	case *pglogrepl.UpdateMessage:
		return s.enqueue(ctx, m.RelationID, "update", m.OldTuple, m.NewTuple, e.bytes)
	case *pglogrepl.DeleteMessage:
		return s.enqueue(ctx, m.RelationID, "delete", m.OldTuple, nil, e.bytes)
	case *pglogrepl.TruncateMessage:
		for _, oid := range m.RelationIDs {
			if err := s.truncate(ctx, oid); err != nil {
				return err
			}
		}
	}
	return nil
}

// followed gives nil for a table whose changes are not wanted.
func (s *session) followed(oid uint32) *table {
	for _, t := range s.tables {
		if t.Shape.OID == oid && t.Phase == capture.Following {
			return t
		}
	}
	return nil
}

// reach notes that the stream has given every transaction that committed before a position, and no change of a
// later one. It does what has to be done at such a point.
func (s *session) reach(ctx context.Context, position pglogrepl.LSN) error {
	s.position = max(s.position, position)
	if s.snapshot != nil && s.position >= s.snapshot.position {
		if err := s.copyTables(ctx); err != nil {
			return err
		}
	}
	if s.position > s.state.Position && time.Now().After(s.saveAt) {
		if err := s.checkpoint(ctx); err != nil {
			return err
		}
	}
	if s.snapshot == nil && time.Now().After(s.lookAt) {
		return s.look(ctx)
	}
	return nil
}

// checkpoint has all that was read acknowledged, then saves the position, and only then confirms it.
func (s *session) checkpoint(ctx context.Context) error {
	if err := s.writeQueued(ctx); err != nil {
		return err
	}
	for _, t := range s.tables {
		if err := t.flush(ctx); err != nil {
			return err
		}
		t.Offset = t.next
	}
	s.state.Position = s.position
	if err := s.state.save(ctx); err != nil {
		return err
	}
	s.stream.confirm(s.position)
	s.saveAt = time.Now().Add(s.config.Interval)
	return nil
}

// lookShare keeps the reading of definitions to a small part of the time, however many tables there are.
const lookShare = 20

// look reads the tables' definitions, since the stream says nothing of ALTER, and takes a snapshot if any needs a copy.
func (s *session) look(ctx context.Context) error {
	began := time.Now()
	for _, t := range s.tables {
		if _, err := s.inspect(ctx, t); err != nil {
			return err
		}
	}
	s.lookAt = time.Now().Add(min(max(s.config.Interval, lookShare*time.Since(began)), lookShare*s.config.Interval))
	if slices.ContainsFunc(s.tables, (*table).needsCopy) {
		return s.takeSnapshot(ctx)
	}
	return nil
}

func (t *table) needsCopy() bool { return t.Lacks != capture.LacksNothing }

// inspect gives a table's present Shape, and notes what the Feed lacks of it.
func (s *session) inspect(ctx context.Context, t *table) (capture.Shape, error) {
	present, err := s.db.describe(ctx, t.name)
	if err == nil {
		err = t.CheckTable(t.Name, present.Shape)
	}
	if err == nil && !present.Continues(t.Shape) {
		err = errStartOver
	}
	if err != nil {
		return capture.Shape{}, err
	}
	return present.Shape, s.lack(ctx, t, present.Since(t.Shape), "it has been altered or rewritten")
}

// lack notes that a table needs a copy. That is saved at once: a change that this run passes over may be
// readable in the next, but would then be behind its key window's mark, and pass for a duplicate.
func (s *session) lack(ctx context.Context, t *table, lack capture.Lack, reason string) error {
	if lack <= t.Lacks {
		return nil
	}
	s.say("%s will be compared with its Feed, because %s", t.Shape.Name, reason)
	t.Lacks = lack
	return s.state.save(ctx)
}

// describe takes the stream's description of the rows that follow. It comes again only if the table is altered, so it
// is kept even for a table that waits for its copy.
func (s *session) describe(ctx context.Context, relation *pglogrepl.RelationMessage) error {
	for _, t := range s.tables {
		if t.Shape.OID == relation.RelationID {
			t.relation, t.learned = relation, false
			return s.writeQueued(ctx)
		}
	}
	return nil
}

// learn works out a table's layout from its description.
func (s *session) learn(ctx context.Context, t *table) error {
	present, err := s.inspect(ctx, t)
	if err != nil {
		return err
	}
	typeNames, err := s.db.typeNames(ctx, t.relation)
	if err != nil {
		return err
	}
	t.layout, t.learned = capture.LayoutOf(t.relation, typeNames, t.Shape, present), true
	if t.layout != nil && t.layout.Fits(t.Shape) {
		return nil
	}
	return s.lack(ctx, t, capture.LacksShape, "it has been altered")
}

func (s *session) enqueue(
	ctx context.Context, oid uint32, cause string, before, after *pglogrepl.TupleData, bytes int,
) error {
	t := s.followed(oid)
	if t == nil {
		return nil
	}
	offset := t.take(capture.OffsetsPerChange)
	if t.next-1 <= t.producer.ResumeAfter() {
		return nil // an earlier run wrote it
	}
	if !t.learned {
		if err := s.learn(ctx, t); err != nil {
			return err
		}
	}
	if t.layout == nil {
		return s.lack(ctx, t, capture.LacksDeletes, "its definition at the time of some changes is not known")
	}
	t.queue = append(t.queue, change{t.layout.Decode(before, after), s.origin(cause), offset})
	s.queued.changes++
	s.queued.bytes += bytes
	return nil
}

func (s *session) origin(cause string) origin {
	return origin{cause: cause, position: s.transaction.FinalLSN, time: s.transaction.CommitTime}
}

// truncate writes a tombstone for each key that the Feed held before it. Those are the same keys, in the same order,
// if it is done again.
func (s *session) truncate(ctx context.Context, oid uint32) error {
	t := s.followed(oid)
	if t == nil {
		return nil
	}
	if err := s.writeQueued(ctx); err != nil {
		return err
	}
	var held comparison
	defer held.close()
	first := t.next
	err := t.each(ctx, func(record record) error {
		if record.isFrom(first) {
			return nil
		}
		return held.addHeld(record, t.KeyNames())
	})
	if err != nil {
		return err
	}
	if err := t.checkHoldsEveryKey(ctx); err != nil {
		return err
	}
	_, err = t.writeDifference(ctx, &held, s.origin("truncate"))
	return err
}
