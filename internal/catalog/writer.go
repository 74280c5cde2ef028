package catalog

import (
	"cmp"
	"iter"
	"math"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Writer is a Writer's row.
type Writer struct {
	Meta
	Epoch        order.Epoch `json:"epoch"`
	InSession    bool        `json:"in_session"`
	NextSequence uint64      `json:"next_sequence"`
	Ownership
}

// Floor is the lowest epoch that may still append.
func (w Writer) Floor() order.Epoch {
	switch {
	case w.Dropped:
		return math.MaxUint64
	case w.InSession:
		return w.Epoch
	}
	return w.Epoch + 1
}

func (s State) viewWriter(w Writer) api.Writer {
	feed, _ := s.Feeds.Get(w.Parent)
	return api.Writer{
		ID: w.ID, FeedID: w.Parent, Feed: feed.Name, Resource: w.resource(),
		SessionEpoch: uint64(w.Epoch), SessionActive: w.InSession,
		NextSequence: w.NextSequence, RangeNextSequences: map[string]uint64{}, Owner: s.ownerName(w.Ownership),
	}
}

func (w Writer) fence() *Fence { return &Fence{Feed: w.Parent, Writer: w.ID, Floor: w.Floor()} }

var writerLabel = label{api.KindWriter, api.ListWriters, "Writer", "Writers"}

var writers = resource[Writer, api.Writer]{
	label: writerLabel,
	table: func(s *State) *Table[Writer] { return &s.Writers },
	view:  State.viewWriter,
	see: func(a Access, name string) error {
		if a.onFeedOfWriter(api.Write, name) == nil {
			return nil
		}
		return a.onFeedOfWriter(api.Read, name)
	},
	manage: func(a Access, name, _ string) error {
		return cmp.Or(a.onFeedOfWriter(a.toManageWriter(name), name), a.checkWriterOwner(name))
	},
	permitDrop: func(a Access, name string) error { return a.onFeedOfWriter(a.toManageWriter(name), name) },
	following:  (*State).renumberWriter,
	uses:       func(s State, feed uuid.UUID) iter.Seq[Writer] { return s.Writers.Under(feed) },
	dropping: func(_ *State, w *Writer) *Fence {
		w.InSession = false
		if w.Epoch == 0 {
			return nil
		}
		return w.fence()
	},
}

var writerOperations = []operation{
	change(func(a Access, c api.CreateWriter) error {
		return a.On(api.Write, api.KindFeed, c.Feed)
	}, (*State).createWriter),
	change(func(a Access, c api.OpenWriterSession) error {
		return a.UseWriter(c.Writer)
	}, (*State).openSession),
	change(func(a Access, c api.RevokeWriterSession) error {
		return a.UseWriter(c.Writer)
	}, (*State).revokeSession),
	change(func(a Access, c api.AllocateWriterSequence) error {
		return a.UseWriter(c.Writer)
	}, (*State).allocateSequence),
}

// UseWriter needs write on the Feed of the named Writer, which must be no other Role's.
func (a Access) UseWriter(name string) error {
	if !a.limited {
		return nil
	}
	return cmp.Or(a.onFeedOfWriter(api.Write, name), a.checkWriterOwner(name))
}

func (a Access) onFeedOfWriter(action api.Action, name string) error {
	return onFeedOf(a, a.Writers, writerLabel, action, name)
}

func (a Access) checkWriterOwner(name string) error {
	writer, _ := a.Writers.Named(name)
	return a.checkOwner(writerLabel, name, writer.Ownership)
}

// toManageWriter is what the caller needs on the Feed in order to rename or drop a Writer.
func (a Access) toManageWriter(name string) api.Action {
	if writer, _ := a.Writers.Named(name); a.owns(writer.Ownership) {
		return api.Write
	}
	return api.Manage
}

// Writer finds an active Writer, or says that there is none.
func (s State) Writer(name string) (Writer, error) { return find(s.Writers, writerLabel, name) }

func (s *State) createWriter(p Proposal, c api.CreateWriter) (Effect, error) {
	if holder, ok := s.Writers.Named(c.Name); ok {
		if err := s.checkBound(writerLabel, holder.Meta, c.Feed); err != nil {
			return Effect{}, err
		}
		return writers.taken(*s, "CREATE WRITER", holder, c.IfNotExists)
	}
	feed, err := s.Feed(c.Feed)
	if err != nil {
		return Effect{}, err
	}
	writer := Writer{
		Meta: p.newRow(c.Name, feed.ID), NextSequence: 1, Epoch: s.lastWriterEpoch(c.Name), Ownership: p.user(*s),
	}
	put(s, &s.Writers, writer)
	return done("CREATE WRITER", s.viewWriter(writer), "created Writer %s to %s", c.Name, c.Feed)
}

func (s *State) openSession(p Proposal, c api.OpenWriterSession) (Effect, error) {
	writer, err := s.Writer(c.Writer)
	if err != nil {
		return Effect{}, err
	}
	claimed := p.access(*s).take(writerLabel, c.Writer, &writer.Ownership)
	hadSession := writer.Epoch > 0
	writer.Epoch++
	writer.InSession = true
	writer.NextSequence = 1
	put(s, &s.Writers, writer)
	const message = "opened session %d of Writer %s"
	effect := Effect{Result: NewResult("OPEN WRITER SESSION", s.viewWriter(writer), message, writer.Epoch, c.Writer)}
	effect.Result.Message += claimed
	if hadSession {
		effect.Fence = writer.fence()
	}
	return effect, nil
}

func (s *State) revokeSession(_ Proposal, c api.RevokeWriterSession) (Effect, error) {
	writer, err := s.session(c.Writer, order.Epoch(c.SessionEpoch))
	if err != nil {
		return Effect{}, err
	}
	writer.InSession = false
	put(s, &s.Writers, writer)
	const message = "revoked session %d of Writer %s"
	result := NewResult("REVOKE WRITER SESSION", s.viewWriter(writer), message, writer.Epoch, c.Writer)
	return Effect{Result: result, Fence: writer.fence()}, nil
}

func (s *State) allocateSequence(_ Proposal, c api.AllocateWriterSequence) (Effect, error) {
	writer, err := s.session(c.Writer, order.Epoch(c.SessionEpoch))
	if err != nil {
		return Effect{}, err
	}
	allocated := api.WriterSequence{
		WriterID: writer.ID, FeedID: writer.Parent, SessionEpoch: c.SessionEpoch, Sequence: writer.NextSequence,
	}
	writer.NextSequence++
	put(s, &s.Writers, writer)
	return done("ALLOCATE WRITER SEQUENCE", allocated, "allocated sequence %d", allocated.Sequence)
}

// session finds a Writer whose open session has exactly the epoch.
func (s State) session(name string, epoch order.Epoch) (Writer, error) {
	writer, err := s.Writer(name)
	if err == nil && (!writer.InSession || writer.Epoch != epoch) {
		err = api.Disallow("Writer %s has no open session at epoch %d", name, epoch).
			WithRemedy("see its session with DESCRIBE WRITER %s", name)
	}
	return writer, err
}
