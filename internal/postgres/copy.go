package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/whitewater-go/whitewater/internal/postgres/capture"
)

// snapshot shows just the transactions that committed before its position. It lasts as long as its connection.
type snapshot struct {
	conn     *pgconn.PgConn
	name     string
	position pglogrepl.LSN
}

// takeSnapshot makes a temporary slot, since only that ties a snapshot to a position in the log.
func (s *session) takeSnapshot(ctx context.Context) error {
	conn, err := s.connectForReplication(ctx)
	if err != nil {
		return err
	}
	s.snapshot = &snapshot{conn: conn}
	name := "whitewater_copy_" + strings.ReplaceAll(uuid.NewString(), "-", "")
	options := pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "EXPORT_SNAPSHOT"}
	made, err := pglogrepl.CreateReplicationSlot(ctx, conn, name, plugin, options)
	if err != nil {
		return err
	}
	s.snapshot.name = made.SnapshotName
	s.snapshot.position, err = pglogrepl.ParseLSN(made.ConsistentPoint)
	return err
}

func (s *session) dropSnapshot() {
	if s.snapshot != nil {
		hangUp(s.snapshot.conn)
		s.snapshot = nil
	}
}

// copyTables runs when the stream has given all that the snapshot shows, and nothing more. So each change is in a
// copy or follows it.
func (s *session) copyTables(ctx context.Context) error {
	defer s.dropSnapshot()
	if err := s.checkpoint(ctx); err != nil {
		return err
	}
	for _, t := range s.tables {
		if !t.needsCopy() {
			continue
		}
		if err := s.copyTable(ctx, t); err != nil {
			return fmt.Errorf("copying %s: %w", t.Shape.Name, err)
		}
	}
	return nil
}

func (s *session) copyTable(ctx context.Context, t *table) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	then := database{conn, s.slot}
	shape, usable, err := s.enterSnapshot(ctx, then, t)
	if err != nil || !usable {
		return err
	}
	s.say("copying %s into %s", shape.Name, t.Name)
	var held comparison
	defer held.close()
	if err := s.readHeld(ctx, t, &held, shape); err != nil {
		return err
	}
	t.BeginCopy(shape, t.next)
	if err := s.state.save(ctx); err != nil {
		return err
	}
	done, err := t.writeCopy(ctx, then, &held, origin{cause: "copy", position: s.snapshot.position})
	if errors.Is(err, errTooLarge) {
		// The next copy need not write the rows so far.
		return cmp.Or(t.flush(ctx), fmt.Errorf("%w; make the row smaller or delete it, and run the source again", err))
	}
	if err != nil {
		return err
	}
	t.EndCopy()
	t.learned = false
	if err := s.checkpoint(ctx); err != nil {
		return err
	}
	s.say("copied %s: %d rows and %d tombstones written", shape.Name, done.rows, done.tombstones)
	return nil
}

// enterSnapshot locks a table against ALTER, and gives its Shape. The snapshot is not usable if the table has been
// altered since, as one that was rewritten or truncated would look empty. A later one will be.
func (s *session) enterSnapshot(ctx context.Context, then database, t *table) (_ capture.Shape, usable bool, _ error) {
	_, err := then.Exec(ctx, fmt.Sprintf(
		"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '%s'", s.snapshot.name))
	if err != nil {
		return capture.Shape{}, false, err
	}
	shown, err := then.describe(ctx, t.name)
	if err == nil {
		_, err = then.Exec(ctx, "LOCK "+shown.Relation()+" IN ACCESS SHARE MODE")
	}
	if err != nil {
		return capture.Shape{}, false, err
	}
	present, err := s.inspect(ctx, t)
	return present, present.Since(shown.Shape) == capture.LacksNothing, err
}

// readHeld notes what the Feed holds already.
func (s *session) readHeld(ctx context.Context, t *table, held *comparison, shape capture.Shape) error {
	keyNames := append(t.KeyNames(), shape.Key...)
	err := t.each(ctx, func(r record) error {
		if r.isFrom(t.next) { // as when the State was lost
			t.next = int64(r.Sequence) + 1
		}
		return held.addHeld(r, keyNames)
	})
	if err != nil {
		return err
	}
	if t.Lacks == capture.LacksDeletes {
		return t.checkHoldsEveryKey(ctx)
	}
	expired, err := t.hasExpired(ctx)
	if expired && t.Phase == capture.Waiting {
		s.say("warning: %s has lost records to expiry, so a deleted row may get no tombstone; "+
			"after the copy, rebuild its stores and Indexes with FORCE", t.Name)
	}
	return err
}

// checkHoldsEveryKey refuses to work out tombstones from a Feed that has forgotten keys which its stores still have.
func (t *table) checkHoldsEveryKey(ctx context.Context) error {
	expired, err := t.hasExpired(ctx)
	if !expired {
		return err
	}
	return fmt.Errorf("%s may have lost rows that PostgreSQL does not name, as by TRUNCATE, and the records "+
		"with their keys may have expired from %s; %s, and then rebuild the Feed's stores and Indexes with FORCE",
		t.Shape.Name, t.Name, capture.Recopy)
}

// written counts records.
type written struct{ rows, tombstones int64 }

func (t *table) writeCopy(ctx context.Context, then database, held *comparison, from origin) (done written, _ error) {
	fresh := held.isEmpty()
	// Closing rows that are not all read would read the rest, so a failure leaves them to the connection's end.
	rows, err := then.Query(ctx, t.Shape.CopyQuery())
	for err == nil && rows.Next() {
		values := rows.RawValues()
		row := output{key: t.Shape.KeyOf(values[0]), payload: values[1]}
		if fresh {
			err = t.send(ctx, row, from, t.take(1))
			done.rows++
		} else {
			err = held.addWanted(row)
		}
	}
	if err == nil {
		err = rows.Err()
	}
	if err != nil || fresh {
		return done, err
	}
	return t.writeDifference(ctx, held, from)
}

func (t *table) writeDifference(ctx context.Context, held *comparison, from origin) (done written, _ error) {
	err := held.differences(func(out output) error {
		if out.tombstone {
			done.tombstones++
		} else {
			done.rows++
		}
		return t.send(ctx, out, from, t.take(1))
	})
	return done, err
}
