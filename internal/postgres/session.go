package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pglogrepl"

	"github.com/whitewater-go/whitewater/internal/postgres/capture"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// session is a Source's work from connecting until anything fails. The next begins afresh from the saved State,
// just as after a kill.
type session struct {
	*Source
	client *client.Client
	db     database
	stream *stream
	state  *savedState
	tables []*table

	// position is how far the stream has been read: every transaction that committed before it.
	position pglogrepl.LSN
	// transaction is set between a begin and its commit.
	transaction *pglogrepl.BeginMessage
	// queued measures the changes that the tables have yet to write.
	queued struct{ changes, bytes int }
	// snapshot, if set, is to be copied when the stream reaches it.
	snapshot       *snapshot
	saveAt, lookAt time.Time
}

// table is one that a session follows.
type table struct {
	*capture.Progress
	*feed
	// name is as the user gave it.
	name string
	// relation is the stream's latest description. Once that is learned, layout is nil if its rows cannot be read.
	relation *pglogrepl.RelationMessage
	learned  bool
	layout   *capture.Layout
	queue    []change
}

func (s *Source) runSession(ctx context.Context, c *client.Client) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	run := &session{Source: s, client: c}
	defer run.close()
	defer watching.Wait()
	defer cancel(nil)

	if err := run.open(ctx); err != nil {
		return err
	}
	watching.Go(func() { cancel(run.watch(ctx)) })
	cancel(run.follow(ctx))
	return context.Cause(ctx)
}

func (s *session) close() {
	for _, t := range s.tables {
		if t.producer != nil {
			t.producer.Close()
		}
	}
	s.dropSnapshot()
	if s.stream != nil {
		s.stream.close()
	}
	if s.db.Conn != nil {
		hangUp(s.db)
	}
}

// open checks all that it can before it fences anybody, so a mistyped command leaves a running source alone.
func (s *session) open(ctx context.Context) error {
	if err := s.connectDatabase(ctx); err != nil {
		return err
	}
	described, err := s.db.describeAll(ctx, s.targets)
	if err != nil {
		return err
	}
	if err := s.load(ctx); err != nil {
		return err
	}
	for i, target := range s.targets {
		if err := s.addTable(ctx, target, described[i].Shape); err != nil {
			return err
		}
	}
	if err := s.claim(ctx); err != nil {
		return err
	}
	if err := s.db.publish(ctx, described); err != nil {
		return err
	}
	if err := s.resume(ctx); err != nil {
		return err
	}
	return s.startStream(ctx)
}

func (s *session) connectDatabase(ctx context.Context) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	s.db = database{conn, s.slot}
	if err := s.db.checkSettings(ctx); err != nil {
		return err
	}
	replication, err := s.connectForReplication(ctx)
	if err != nil {
		return err
	}
	s.stream = &stream{conn: replication}
	return nil
}

// load reads the State, and holds it against the server. A running instance goes on saving and confirming
// meanwhile. So the slot is read before the State, and the log's end after it, lest either seem to have slipped.
func (s *session) load(ctx context.Context) error {
	slot, err := s.db.slot(ctx)
	if err != nil {
		return err
	}
	s.state, err = loadState(ctx, s.client, s.config.Domain, s.config.Name)
	if err != nil {
		return err
	}
	s.reached = true
	switch {
	case s.state.Owner == s.id:
		s.claimed, s.config.Recopy = true, false // the claim was saved, even if its answer was lost
	case s.claimed:
		return ErrFenced
	case s.config.Recopy:
		s.state.Restart()
	}
	server, err := s.db.server(ctx, s.stream)
	if err != nil {
		return err
	}
	server.Slot = slot
	err = s.state.CheckServer(s.slot, server)
	s.state.Database = server.Database
	return err
}

// addTable makes a table's Feed if need be, and refuses one whose records it would wrongly replace.
func (s *session) addTable(ctx context.Context, target capture.Target, shape capture.Shape) error {
	f, err := ensureFeed(ctx, s.client, target.Feed)
	if err != nil {
		return err
	}
	s.tables = append(s.tables, &table{feed: f, name: target.Table})
	if s.config.Recopy {
		return nil
	}
	if s.state.Knows(f.Name, f.ID) {
		return s.state.Feeds[f.Name].CheckTable(f.Name, shape)
	}
	page, err := s.client.Fetch(ctx, api.Fetch{Feed: f.Name, Limit: 1})
	if err == nil && len(page.Records) > 0 {
		return fmt.Errorf("the Feed %s has records that this source did not write; choose another with "+
			"--table '%s=FEED', or to delete the keys that the table lacks, %s", f.Name, target.Table, capture.Recopy)
	}
	return err
}

// claim keeps any other instance from saving, and so from confirming. Opening the Producers then stops its records.
func (s *session) claim(ctx context.Context) error {
	s.state.Owner = s.id
	if err := s.state.save(ctx); err != nil {
		return err
	}
	s.claimed = true
	return s.db.evict(ctx)
}

func (s *session) resume(ctx context.Context) error {
	published, err := s.db.describeAll(ctx, s.targets)
	if err != nil {
		return err
	}
	for i, t := range s.tables {
		if err := t.open(ctx, "postgres."+s.config.Name); err != nil {
			return err
		}
		t.Progress = s.state.Resume(t.Name, t.ID, published[i].Shape, t.producer.ResumeAfter())
		t.next = t.Offset
	}
	for name, progress := range s.state.Feeds {
		named := slices.ContainsFunc(s.tables, func(t *table) bool { return t.Name == name })
		if !named && progress.LeaveOut() {
			s.say("%s is no longer followed; if named again, it will be compared with %s", progress.Shape.Name, name)
		}
	}
	return nil
}

func (s *session) startStream(ctx context.Context) (err error) {
	if s.state.Position == 0 {
		s.say("making the replication slot %s, once PostgreSQL's open transactions have ended", s.slot)
		if s.state.Position, err = s.stream.remake(ctx, s.slot); err != nil {
			return err
		}
	}
	if err := s.state.save(ctx); err != nil {
		return err
	}
	s.position = s.state.Position
	if err := s.stream.start(ctx, s.slot, s.position, s.config.Interval/4); err != nil {
		return err
	}
	s.say("following from %s, through the replication slot %s", s.position, s.slot)
	return nil
}

// watch finds what a source that has nothing to write would not: that it is fenced, or that a Feed is gone.
func (s *session) watch(ctx context.Context) error {
	for ticks := time.Tick(2 * s.config.Interval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
		// Whatever else fails here fails the next write too, if it lasts.
		if row, _, err := s.state.store.Find(ctx, s.state.key); err == nil && row.Value.Owner != s.id {
			return ErrFenced
		}
		for _, t := range s.tables {
			present, err := s.client.DescribeFeed(ctx, t.Name)
			if errors.Is(err, api.NotFound) || present.ID != uuid.Nil && present.ID != t.ID {
				return t.errGone()
			}
		}
	}
}
