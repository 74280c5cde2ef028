// Package prototype serves the protocol's first routes, whose streams come into
// being when they are first written. Each stream is an ordinary Feed in the
// Domain api.PrototypeDomain, with the stream's name as a property.
package prototype

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/produce"
)

const (
	maxNameBytes = 256
	nameProperty = "stream"
)

var namePattern = regexp.MustCompile(`^(/[A-Za-z0-9._-]+)+$`)

// Service is safe for concurrent use. It checks no rights, and creates Feeds as the Riverbed itself.
type Service struct {
	Catalog catalogcache.Source
	Admin   admin.Service
	Produce produce.Service
	Consume consume.Service
}

// FeedName is that of the Feed behind a stream, whose own name no Feed may have.
func FeedName(stream string) string {
	digest := sha256.Sum256([]byte(stream))
	return fmt.Sprintf("%s.s%x", api.PrototypeDomain, digest[:16])
}

// Feed finds a stream's Feed.
func (s Service) Feed(ctx context.Context, stream string) (catalog.Feed, error) {
	if len(stream) > maxNameBytes || !namePattern.MatchString(stream) {
		return catalog.Feed{}, api.Errorf(api.InvalidName, "invalid stream name: %.80q", stream).
			WithRemedy("use up to %d letters, digits, dots, hyphens and underscores, "+
				"in parts that each begin with /, such as /shop/orders", maxNameBytes)
	}
	feed, err := s.Catalog.Feed(ctx, FeedName(stream))
	if errors.Is(err, api.NotFound) {
		err = api.Errorf(api.UnknownStream, "stream not found: %s", stream).
			WithRemedy("append to it first, or list those there are with GET %s", api.RouteStreams)
	}
	return feed, err
}

func (s Service) ensure(ctx context.Context, stream string) error {
	_, err := s.Feed(ctx, stream)
	if errors.Is(err, api.UnknownStream) {
		_, err = s.Admin.Run(ctx, auth.System(), uuid.New(), []api.Command{
			api.CreateDomain{
				Name: api.PrototypeDomain, IfNotExists: true, Comment: "The streams of " + api.RouteStreams,
			},
			api.CreateFeed{Name: FeedName(stream), IfNotExists: true, Properties: api.Properties{nameProperty: stream}},
		})
	}
	return err
}

// Create makes a stream, unless it is there already.
func (s Service) Create(ctx context.Context, stream string) (api.Stream, error) {
	if err := s.ensure(ctx, stream); err != nil {
		return api.Stream{}, err
	}
	return s.Describe(ctx, stream)
}

// Describe counts a stream's records.
func (s Service) Describe(ctx context.Context, stream string) (api.Stream, error) {
	feed, err := s.Feed(ctx, stream)
	if err != nil {
		return api.Stream{}, err
	}
	records, err := s.Admin.Observe.Records(ctx, feed)
	return api.Stream{Name: stream, Records: records}, err
}

// List describes, by name, every stream whose Feed is visible.
func (s Service) List(ctx context.Context, visible func(feed string) bool) ([]api.Stream, error) {
	state, err := s.Catalog.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	domain, _ := state.Domains.Named(api.PrototypeDomain)
	streams := []api.Stream{}
	for feed := range state.Feeds.Under(domain.ID) {
		if name := feed.Properties[nameProperty]; feed.Name == FeedName(name) && visible(feed.Name) {
			records, err := s.Admin.Observe.Records(ctx, feed)
			if err != nil {
				return nil, err
			}
			streams = append(streams, api.Stream{Name: name, Records: records})
		}
	}
	slices.SortFunc(streams, func(a, b api.Stream) int { return cmp.Compare(a.Name, b.Name) })
	return streams, nil
}
