package produce

import (
	"context"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// oneProducer is storage that has seen one name opened.
type oneProducer struct {
	Router
	id uuid.UUID
}

func (r oneProducer) KnowsProducer(_ context.Context, _, named uuid.UUID) (bool, error) {
	return named == r.id, nil
}

func TestAStreamCannotClaimAnotherRolesProducerOrAPipes(t *testing.T) {
	c := catalogtest.New(t, `CREATE DOMAIN shop; CREATE FEED shop.in; CREATE FEED shop.out;
		CREATE PIPE shop.copy FROM FEED shop.in TO FEED shop.out`)
	feed, _ := c.State().Feeds.Named("shop.out")
	pipe, _ := c.State().Pipes.Named("shop.copy")
	role, common := uuid.New(), stream.NamedProducer(feed.ID, "common")
	s := Service{Catalog: c, Router: oneProducer{id: common}}
	check := func(feed, producer uuid.UUID) error {
		return s.CheckSession(t.Context(), role, api.ProducerSession{FeedID: feed, ProducerID: producer})
	}

	unnamed := stream.UnnamedProducer(uuid.New(), 1)
	for _, allowed := range []uuid.UUID{stream.RoleProducer(feed.ID, role, "import"), common, unnamed} {
		require.NoError(t, check(feed.ID, allowed))
	}
	for _, refused := range []uuid.UUID{
		stream.RoleProducer(feed.ID, uuid.New(), "import"), stream.NamedProducer(feed.ID, "unopened"), pipe.ID,
	} {
		require.ErrorIs(t, check(feed.ID, refused), api.Unauthorized)
	}
	require.ErrorIs(t, check(pipe.Journal(), unnamed), api.Unauthorized)
}
