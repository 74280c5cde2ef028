package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// row is the Pipe as the catalog has it now. Its definition is that of the lease, which a replacement ends.
func (r *Runner) row() catalog.Pipe {
	row, _ := r.Catalog.State().Pipes.Get(r.pipe.ID)
	return row
}

// outlets has zero for a Feed that the Pipe lacks.
func (s *session) outlets() [journal.Outlets]uuid.UUID {
	rejects := s.pipe.Rejects
	if row := s.row(); row.Epoch == s.pipe.Epoch {
		rejects = row.Rejects
	}
	return [...]uuid.UUID{
		journal.Output: s.pipe.Output, journal.Quarantine: s.pipe.Quarantine, journal.Rejects: rejects,
	}
}

// aim points the Checkpoint at the present outlets. A Feed that was another outlet under an earlier definition would
// take that one's offsets for repeats, so an outlet that changes goes on above them all, and above what was redirected.
func (s *session) aim() {
	at := &s.checkpoint
	unused := slices.Max(at.Written[:]) + batch.MaxRecords
	for outlet, feed := range s.outlets() {
		if feed != at.To[outlet] && s.pipe.Original != nil && at.Number > 0 {
			at.Written[outlet] = unused
		}
		at.To[outlet] = feed
	}
}

// redirect gives an outlet's present Feed the records that its former one could not take. Misses are dropped if the
// definition has ceased to quarantine them.
func (s *session) redirect(ctx context.Context, entry journal.Entry, outlet journal.Outlet, claimed claims) error {
	var err error
	feed := s.outlets()[outlet]
	if outlet == journal.Rejects {
		feed, err = s.rejectsFeed(ctx)
	}
	if err != nil || feed == uuid.Nil {
		return err
	}
	return s.writeOutputs(ctx, feed, claimed, sendFrom(slices.Max(entry.Written[:]), entry.Outputs[outlet]))
}

// destination is the Feed that an Entry's records are meant for. An Entry of format 1 does not say.
func (s *session) destination(entry journal.Entry, outlet journal.Outlet) uuid.UUID {
	original := s.outlets()
	if o := s.pipe.Original; o != nil {
		original[journal.Output], original[journal.Quarantine] = o.Output, o.Quarantine
	}
	return cmp.Or(entry.To[outlet], original[outlet])
}

// catalogLag bounds the wait for a change of the Pipe's own to reach the worker's catalog.
const catalogLag = time.Second

// makeRejectsFeed gives an Entry that has the Pipe's first rejects somewhere to send them.
func (s *session) makeRejectsFeed(ctx context.Context, entry *journal.Entry) error {
	if entry.Outputs[journal.Rejects].Len() == 0 || entry.To[journal.Rejects] != uuid.Nil {
		return nil
	}
	return s.retry(ctx, "making its rejects Feed", func() (err error) {
		entry.To[journal.Rejects], err = s.rejectsFeed(ctx)
		return err
	})
}

// rejectsFeed has the Feed made, if there is none yet.
func (s *session) rejectsFeed(ctx context.Context) (uuid.UUID, error) {
	if row := s.row(); row.Rejects == uuid.Nil {
		if err := s.Control.Execute(ctx, api.CreateRejects{Pipe: row.Name}); err != nil {
			return uuid.Nil, err
		}
	}
	for timeout := time.After(catalogLag); ; {
		changed := s.Catalog.Changed()
		if feed := s.outlets()[journal.Rejects]; feed != uuid.Nil {
			return feed, nil
		}
		select {
		case <-changed:
		case <-timeout:
			return uuid.Nil, errors.New("the worker has yet to hear of its rejects Feed")
		}
	}
}
