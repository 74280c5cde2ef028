package wcl

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAQuotaTakesItsLimitsInAnyOrder(t *testing.T) {
	commands, err := Parse(`SET QUOTA ON DOMAIN shop FEEDS 4 STORED BYTES 3 READ BYTES 2 WRITE BYTES 1;
		set quota on domain shop read bytes 5; DROP QUOTA ON DOMAIN shop`)
	require.NoError(t, err)
	require.Equal(t, []api.Command{
		api.SetQuota{Domain: "shop", Quota: api.Quota{WriteBytes: 1, ReadBytes: 2, StoredBytes: 3, Feeds: 4}},
		api.SetQuota{Domain: "shop", Quota: api.Quota{ReadBytes: 5}},
		api.DropQuota{Domain: "shop"},
	}, commands)
}

func TestAQuotaNeedsEachLimitOnceAndAboveZero(t *testing.T) {
	for _, limits := range []string{"", "FEEDS 0", "WRITE 5", "READ BYTES -1", "FEEDS 1 FEEDS 2"} {
		_, err := Parse("SET QUOTA ON DOMAIN shop " + limits)
		require.ErrorIs(t, err, api.SyntaxError, limits)
	}
}
