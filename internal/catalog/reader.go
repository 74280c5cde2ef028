package catalog

import (
	"cmp"
	"iter"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Reader is a Reader's row. Its session and its progress are kept in a system range.
type Reader struct {
	Meta
	Start api.Start `json:"start"`
	// AtCreation is the Extent that its Feed had then, if that is known.
	AtCreation *Extent `json:"at_creation,omitempty"`
	// FeedEnd is where the Feed ended when a Reader that starts now was created.
	FeedEnd order.Stamp `json:"feed_end,omitempty"`
	// EpochBase is what its sessions are numbered from, so that none of an earlier namesake's fits.
	EpochBase uint64 `json:"epoch_base,omitempty"`
	Ownership
}

// epochsPerReader is more sessions than one has. The catalog does not count them.
const epochsPerReader = 1_000_000_000

// ReaderView is the row as the Admin API shows it, before any progress.
func (s State) ReaderView(r Reader) api.Reader {
	feed, _ := s.Feeds.Get(r.Parent)
	view := api.Reader{ID: r.ID, FeedID: r.Parent, Resource: r.resource(), Feed: feed.Name, Start: r.Start}
	view.Owner = s.ownerName(r.Ownership)
	if r.Start.Kind == api.StartCursor {
		view.Acknowledged = &r.Start.Cursor
		view.Delivered = &r.Start.Cursor
	}
	return view
}

var readerLabel = label{api.KindReader, api.ListReaders, "Reader", "Readers"}

var readers = resource[Reader, api.Reader]{
	label:      readerLabel,
	table:      func(s *State) *Table[Reader] { return &s.Readers },
	view:       State.ReaderView,
	see:        func(a Access, name string) error { return a.onFeedOfReader(api.Read, name) },
	manage:     func(a Access, name, _ string) error { return a.manageReader(name) },
	permitDrop: func(a Access, name string) error { return a.onFeedOfReader(a.toManageReader(name), name) },
	following:  (*State).renumberReader,
	uses:       func(s State, feed uuid.UUID) iter.Seq[Reader] { return s.Readers.Under(feed) },
}

var readerOperations = []operation{
	change(func(a Access, c api.CreateReader) error {
		return a.On(api.Read, api.KindFeed, c.Feed)
	}, (*State).createReader),
	gatewayCommand(func(a Access, c api.SeekReader) error { return a.manageReader(c.Reader) }),
}

// UseReader needs read on the Feed of the named Reader, which must be no other Role's.
func (a Access) UseReader(name string) error {
	reader, _ := a.Readers.Named(name)
	return cmp.Or(a.onFeedOfReader(api.Read, name), a.checkOwner(readerLabel, name, reader.Ownership))
}

// KeepUsingReader is UseReader for a row that was found earlier, whatever it is called by now.
func (a Access) KeepUsingReader(known Reader) error {
	reader, _ := a.Readers.Get(known.ID)
	return cmp.Or(a.OnFeed(api.Read, known.Parent), a.checkOwner(readerLabel, known.Name, reader.Ownership))
}

func (a Access) onFeedOfReader(action api.Action, name string) error {
	return onFeedOf(a, a.Readers, readerLabel, action, name)
}

// manageReader is the rule for moving or renaming a Reader.
func (a Access) manageReader(name string) error {
	reader, _ := a.Readers.Named(name)
	return cmp.Or(a.onFeedOfReader(a.toManageReader(name), name), a.checkOwner(readerLabel, name, reader.Ownership))
}

// toManageReader is what the caller needs on the Feed in order to move, rename or drop a Reader.
func (a Access) toManageReader(name string) api.Action {
	if reader, _ := a.Readers.Named(name); a.owns(reader.Ownership) {
		return api.Read
	}
	return api.Manage
}

// Reader finds an active Reader, or says that there is none.
func (s State) Reader(name string) (Reader, error) { return find(s.Readers, readerLabel, name) }

func (s *State) createReader(p Proposal, c api.CreateReader) (Effect, error) {
	if holder, ok := s.Readers.Named(c.Name); ok {
		if err := s.checkBound(readerLabel, holder.Meta, c.Feed); err != nil {
			return Effect{}, err
		}
		return readers.taken(*s, "CREATE READER", holder, c.IfNotExists)
	}
	feed, err := s.Feed(c.Feed)
	if err != nil {
		return Effect{}, err
	}
	reader := Reader{
		Meta: p.newRow(c.Name, feed.ID), Start: c.Start, EpochBase: s.lastReaderEpoch(c.Name), Ownership: p.user(*s),
	}
	// Otherwise the Feed was created while this command was under way, and was empty when it began.
	if p.Feed == feed.ID {
		reader.FeedEnd = p.FeedEnd
	}
	reader.AtCreation = p.extentOf(feed.ID)
	if reader.AtCreation != nil && c.Start.Kind == api.StartNow {
		reader.FeedEnd = reader.AtCreation.End
	}
	put(s, &s.Readers, reader)
	return done("CREATE READER", s.ReaderView(reader), "created Reader %s from %s", c.Name, c.Feed)
}

// checkBound refuses to declare a Writer or a Reader again for another Feed. SDKs declare
// theirs on every start and swallow "exists", and would then go on to use the wrong Feed.
func (s State) checkBound(l label, holder Meta, feed string) error {
	if bound, _ := s.Feeds.Get(holder.Parent); bound.Name == feed {
		return nil
	}
	return api.Disallow("%s %s is bound to another Feed", l.noun, holder.Name).
		WithRemedy("choose another name, or run DROP %s %s first", strings.ToUpper(l.noun), holder.Name)
}

// DroppedProgressSince reports whether anything that the system ranges keep progress of, or in, may
// have been dropped after a Change.
func (s State) DroppedProgressSince(c Change) bool {
	return s.Forgotten > c || hasDropped(s.Readers.Since(c)) || hasDropped(s.Subscriptions.Since(c)) ||
		hasDropped(s.Pipes.Since(c)) || hasDropped(s.Feeds.Since(c))
}

func hasDropped[R Row](rows iter.Seq[R]) bool {
	for row := range rows {
		if row.meta().Dropped {
			return true
		}
	}
	return false
}
