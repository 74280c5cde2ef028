package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/whitewater-go/whitewater/internal/postgres/capture"
)

// change is one that waits to be written. Its tombstone has the offset, and its row the next.
type change struct {
	capture.Change
	origin
	offset int64
}

// rendered is a Tuple as JSON: its key's columns and, if they were asked for, all of them.
type rendered struct{ Key, Payload []byte }

// errUnknown is about a row that the stream and the Feed cannot tell between them. A copy will write it.
var errUnknown = errors.New("an update left out a large value that the Feed does not have")

func (s *session) writeQueued(ctx context.Context) error {
	for _, t := range s.tables {
		if len(t.queue) == 0 {
			continue
		}
		if err := s.write(ctx, t, t.queue); err != nil {
			return err
		}
		t.queue = nil
	}
	s.queued.changes, s.queued.bytes = 0, 0
	return nil
}

func (s *session) write(ctx context.Context, t *table, changes []change) error {
	var (
		tuples []capture.Tuple
		whole  []bool
	)
	for _, c := range changes {
		if c.Gone != nil {
			tuples, whole = append(tuples, c.Gone), append(whole, false)
		}
		if c.Row != nil {
			tuples, whole = append(tuples, c.Row), append(whole, len(t.layout.Inputs(c.Change)) == 0)
		}
	}
	rows, err := s.render(ctx, t.layout, tuples, whole)
	if isBadValue(err) {
		return s.writeAround(ctx, t, changes, err)
	}
	if err != nil {
		return err
	}
	for _, c := range changes {
		var gone, row rendered
		if c.Gone != nil {
			gone, rows = rows[0], rows[1:]
		}
		if c.Row != nil {
			row, rows = rows[0], rows[1:]
		}
		if err := s.writeChange(ctx, t, c, gone, row); err != nil {
			return err
		}
	}
	return nil
}

// writeAround writes all but the changes that have a bad value, such as a label that has since been renamed.
func (s *session) writeAround(ctx context.Context, t *table, changes []change, refusal error) error {
	if half := len(changes) / 2; half > 0 {
		if err := s.write(ctx, t, changes[:half]); err != nil {
			return err
		}
		return s.write(ctx, t, changes[half:])
	}
	lack := capture.LacksRows
	if changes[0].Gone != nil {
		lack = capture.LacksDeletes
	}
	return s.lack(ctx, t, lack, fmt.Sprintf("a change no longer fits its types (%v)", refusal))
}

func (s *session) render(
	ctx context.Context, layout *capture.Layout, tuples []capture.Tuple, whole []bool,
) ([]rendered, error) {
	arguments := []any{whole}
	for column := range tuples[0] {
		cells := make(capture.Tuple, len(tuples))
		for i, tuple := range tuples {
			cells[i] = tuple[column]
		}
		arguments = append(arguments, cells)
	}
	rows, _ := s.db.Query(ctx, layout.RenderQuery(), arguments...) // its error comes with the rows
	return pgx.CollectRows(rows, pgx.RowToStructByPos[rendered])
}

func (s *session) writeChange(ctx context.Context, t *table, c change, gone, row rendered) error {
	var rowErr error
	if len(c.Unchanged) > 0 {
		// The old key's row has the values, so this comes before its tombstone.
		previous := row.Key
		if c.Gone != nil {
			previous = gone.Key
		}
		row.Payload, rowErr = s.complete(ctx, t, c, t.Shape.KeyOf(previous), row.Payload)
	}
	if c.Gone != nil {
		tombstone := output{key: t.Shape.KeyOf(gone.Key), payload: gone.Key, tombstone: true}
		if err := t.send(ctx, tombstone, c.origin, c.offset); err != nil {
			return err
		}
	}
	if c.Row != nil && rowErr == nil {
		rowErr = t.send(ctx, output{key: t.Shape.KeyOf(row.Key), payload: row.Payload}, c.origin, c.offset+1)
	}
	// The log will have this version of the row for good, but the table may have a later one that can be written.
	if errors.Is(rowErr, errUnknown) || errors.Is(rowErr, errTooLarge) || isBadValue(rowErr) {
		return s.lack(ctx, t, capture.LacksRows, rowErr.Error())
	}
	return rowErr
}

// complete gives a row the large values that its update left out, from the key's previous record.
// The table itself cannot be asked, since it may have changed again.
func (s *session) complete(ctx context.Context, t *table, c change, key, payload []byte) ([]byte, error) {
	if t.Lacks >= capture.LacksRows {
		return nil, errUnknown // that record may not be the row's previous version
	}
	previous, err := t.previous(ctx, key, c.offset)
	if err != nil {
		return nil, err
	}
	if previous == nil {
		return nil, errUnknown
	}
	if inputs := t.layout.Inputs(c.Change); len(inputs) > 0 {
		if payload, err = s.regenerate(ctx, t.layout, c.Row, inputs, previous); err != nil {
			return nil, err
		}
	}
	payload, filled := capture.Fill(payload, previous, t.layout.Names(c.Unchanged))
	if !filled {
		return nil, errUnknown
	}
	return payload, nil
}

// regenerate renders a row whose generated columns need values of the previous payload.
func (s *session) regenerate(
	ctx context.Context, layout *capture.Layout, row capture.Tuple, inputs []int, previous []byte,
) ([]byte, error) {
	var values capture.Tuple
	known := capture.Pick(previous, layout.Names(inputs))
	if err := s.db.QueryRow(ctx, layout.ParseQuery(inputs), known).Scan(&values); err != nil {
		return nil, err
	}
	row = slices.Clone(row)
	for i, column := range inputs {
		row[column] = values[i]
	}
	rows, err := s.render(ctx, layout, []capture.Tuple{row}, []bool{true})
	if err != nil {
		return nil, err
	}
	return rows[0].Payload, nil
}
