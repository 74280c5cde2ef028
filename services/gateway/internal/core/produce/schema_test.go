package produce

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestARecordIsCheckedAgainstItsSchemaOnlyWithMemoryForThat(t *testing.T) {
	c := catalogtest.New(t, `CREATE DOMAIN shop; CREATE FEED shop.orders;
		SET SCHEMA ON FEED shop.orders VALUE JSONSCHEMA DEFINITION '{"type":"array"}' ENFORCED`)
	feed, err := c.State().Feed("shop.orders")
	require.NoError(t, err)
	s := Service{Catalog: c, Schemas: &schema.Checker{}}
	lease := memory.NewBudget("the gateway", "requests", 64<<20).Lease(uuid.Nil)
	conform := func(objects int) error {
		var b batch.Builder
		payload := "[" + strings.Repeat("{},", objects) + "0]"
		b.Add(batch.Record{Content: api.Content{Key: []byte("k"), Payload: []byte(payload)}}, 0)
		return s.conform(memory.With(t.Context(), lease), feed.ID, b.Finish())
	}
	require.NoError(t, conform(1000))
	require.Zero(t, lease.Held())
	require.ErrorIs(t, conform(1_000_000), api.TooLarge)
}
