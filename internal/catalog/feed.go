package catalog

import (
	"cmp"
	"iter"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Feed is a Feed's row. One without a name is the Riverbed's own, and is never shown.
type Feed struct {
	Meta
	Notes
	History Retention `json:"history,omitzero"`
	Phase   Phase     `json:"phase,omitempty"`
	// Last is the Cursor of a Sealed Feed's last record, if it has one.
	Last api.Cursor `json:"last,omitempty"`
	// Attached is the Revision at which it came into its Domain.
	Attached Revision `json:"attached,omitempty"`
	// Rejects is set if Pipes have sent rejects to it.
	Rejects *Rejects `json:"rejects,omitempty"`
	Provenance
}

// View is the row as the Admin API shows it.
func (f Feed) View() api.Feed {
	view := api.Feed{
		ID: f.ID, DomainID: f.Parent, Resource: f.resource(),
		StorageName: "/feeds/" + strings.ReplaceAll(f.ID.String(), "-", ""),
		Comment:     f.Comment, Properties: f.Properties, Sealed: f.Phase == Sealed,
		HistoryPolicy: f.History.view(), EffectiveHistoryPolicy: f.History.policy(),
	}
	if f.Last != "" {
		view.LastCursor = &f.Last
	}
	return view
}

// Source is the Feed as its records name it.
func (f Feed) Source() api.Source {
	return api.Source{FeedName: f.Name[strings.LastIndexByte(f.Name, '.')+1:], FullFeedName: f.Name, FeedID: f.ID}
}

var feedLabel = label{api.KindFeed, api.ListFeeds, "Feed", "Feeds"}

var feeds = resource[Feed, api.Feed]{
	label: feedLabel,
	table: func(s *State) *Table[Feed] { return &s.Feeds },
	view: func(s State, f Feed) api.Feed {
		view := f.View()
		view.Schema = s.SchemaOf(f.ID)
		view.EffectiveSchema = s.EffectiveSchema(f)
		view.EffectiveHistoryPolicy = s.RetentionOf(f).policy()
		return view
	},
	see:    func(a Access, name string) error { return a.On(api.Read, api.KindFeed, name) },
	manage: manageOwned(api.KindFeed),
	uses:   func(s State, domain uuid.UUID) iter.Seq[Feed] { return s.Feeds.Under(domain) },
	renaming: func(s *State, f *Feed, _ string) error {
		domain, err := s.owningDomain(f.Name)
		f.Parent = domain.ID
		return err
	},
	following: func(s *State, f *Feed, oldName string) *Fence {
		f.Denials = s.denialsOf(oldName, f.Provenance)
		return nil
	},
	dropping: func(s *State, f *Feed) *Fence { return s.dropRanges(f.ID) },
}

var feedOperations = []operation{
	change(func(a Access, c api.CreateFeed) error { return a.manageFeed(c.Name) }, (*State).createFeed),
	change(func(a Access, c api.SealFeed) error { return a.manageFeed(c.Feed) }, (*State).sealFeed),
	gatewayCommand(adminOnly[api.InspectPlacement]),
	change(adminOnly, func(s *State, _ Proposal, c api.RecoverFeed) (Effect, error) {
		s.barReplacedStores()
		return done[*api.Recovery]("RECOVER FEED", nil, "barred the lost stores, to recover Feed %s", c.Feed)
	}),
	change(adminOnly, func(s *State, _ Proposal, _ api.RecoverRiverbed) (Effect, error) {
		s.barReplacedStores()
		return done[*api.Recovery]("RECOVER RIVERBED", nil, "barred the lost stores, to recover the Riverbed")
	}),
}

func (a Access) manageFeed(name string) error { return a.InDomain(api.Manage, api.KindFeed, name) }

// Feed finds an active Feed, or says that there is none.
func (s State) Feed(name string) (Feed, error) { return find(s.Feeds, feedLabel, name) }

// FeedByID finds an active Feed whatever its name is now, or says that there is none.
func (s State) FeedByID(id uuid.UUID) (Feed, error) {
	feed, ok := s.Feeds.Get(id)
	if !ok || feed.Dropped {
		name := cmp.Or(feed.Name, id.String())
		return feed, api.Errorf(api.NotFound, "resource not found: Feed %s has been dropped", name).
			WithRemedy("see what there is with SHOW FEEDS")
	}
	return feed, nil
}

func (s *State) createFeed(p Proposal, c api.CreateFeed) (Effect, error) {
	if c.Encrypted {
		return Effect{}, api.Errorf(api.NotSupported, "encrypted Feeds are not supported").
			WithRemedy("create the Feed without encryption, and encrypt the storage nodes' disks")
	}
	if holder, ok := s.Feeds.Named(c.Name); ok {
		return feeds.taken(*s, "CREATE FEED", holder, c.IfNotExists)
	}
	domain, err := s.owningDomain(c.Name)
	if err == nil {
		err = s.checkSubscribable(p, domain.ID, 1)
	}
	if err != nil {
		return Effect{}, err
	}
	feed := Feed{Meta: p.newRow(c.Name, domain.ID), Notes: Notes{c.Comment, c.Properties}, Attached: s.Revision + 1}
	before := *s
	err = s.placeFeed(feed, ForRecords, p.Placement)
	if _, subscribed := first(s.Subscriptions.Under(domain.ID)); subscribed && err == nil {
		err = s.checkShutsNobodyOut(p, before, feed.ID)
	}
	if err != nil {
		return Effect{}, err
	}
	return done("CREATE FEED", feeds.view(*s, feed), "created Feed %s", c.Name)
}

// placeFeed writes a new Feed and its ranges.
func (s *State) placeFeed(feed Feed, purpose Purpose, placement [][]StoreID) error {
	if !s.acceptsPlacement(placement) {
		return errTooFewNodes()
	}
	put(s, &s.Feeds, feed)
	for i, span := range order.Divide(len(placement)) {
		id := uuid.NewSHA1(feed.ID, []byte(span.String()))
		s.putRange(Range{
			Meta:     Meta{ID: id, Parent: feed.ID, CreatedAt: feed.CreatedAt},
			Span:     span,
			Purpose:  purpose,
			Founders: placement[i],
			Stores:   placement[i],
		})
	}
	return nil
}

// acceptsPlacement checks a placement again, since nodes may have changed after it was planned.
func (s State) acceptsPlacement(placement [][]StoreID) bool {
	for _, stores := range placement {
		for _, store := range stores {
			if node, ok := s.Nodes.Get(store); !ok || node.Dropped || node.Draining {
				return false
			}
		}
	}
	return len(placement) > 0
}

// dropRanges ends every range of a Feed.
func (s *State) dropRanges(feed uuid.UUID) *Fence {
	fence := &Fence{Feed: feed}
	for r := range s.Ranges.Under(feed) {
		r.Dropped = true
		s.putRange(r)
		fence.Ranges = append(fence.Ranges, r.ID)
	}
	return fence
}
