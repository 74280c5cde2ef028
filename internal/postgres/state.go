package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/whitewater-go/whitewater/internal/postgres/capture"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// stateStore, in a Domain, has a row for each source that writes there.
const stateStore = "postgres_sources"

// savedState is a source's State, and the row that it is saved in.
type savedState struct {
	capture.State
	store client.Store[string, capture.State]
	key   string
	// unchanged holds while no other instance has written the row.
	unchanged client.WriteOption
}

// loadState makes the Domain and the store if need be.
func loadState(ctx context.Context, c *client.Client, domain, source string) (*savedState, error) {
	name := domain + "." + stateStore
	if err := ensureStore(ctx, c, domain, name); err != nil {
		return nil, fmt.Errorf("opening %s, where the source keeps its position: %w", name, err)
	}
	s := &savedState{store: client.NewStore(c, name, codec.String(), codec.JSON[capture.State]()), key: source}
	row, found, err := s.store.Find(ctx, source)
	s.State, s.unchanged = row.Value, client.IfUnchangedSince(row.Sequence)
	if !found {
		s.Feeds, s.unchanged = map[string]*capture.Progress{}, client.IfAbsent()
	}
	return s, err
}

func ensureStore(ctx context.Context, c *client.Client, domain, name string) error {
	if _, err := c.DescribeStore(ctx, name); !errors.Is(err, api.NotFound) {
		return err
	}
	_, err := c.DescribeDomain(ctx, domain)
	if errors.Is(err, api.NotFound) {
		_, err = c.CreateDomain(ctx, api.CreateDomain{Name: domain, IfNotExists: true})
	}
	if err == nil {
		_, err = c.DefineStore(ctx, api.DefineStateStore{Name: name, IfNotExists: true})
	}
	return err
}

func (s *savedState) save(ctx context.Context) error {
	sequence, err := s.store.Put(ctx, s.key, s.State, s.unchanged)
	if err != nil {
		return fmt.Errorf("saving the position in %s: %w", s.store.Name(), err)
	}
	s.unchanged = client.IfUnchangedSince(sequence)
	return nil
}
