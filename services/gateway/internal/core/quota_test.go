package core

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestOnlyAKeyThatCanWriteNowhereElseIsRefusedUnread(t *testing.T) {
	g := newTestGateway(t)
	g.quotas = quota.NewLimiter(g.control.State)
	g.change("CREATE DOMAIN bank; SET QUOTA ON DOMAIN shop WRITE BYTES 1")
	admitWrite := func(p Principal) error {
		request := g.begin(p)
		defer request.End()
		return request.AdmitWrite()
	}
	const writesShop, writesBank = "GRANT WRITE ON NAMESPACE shop.*", "GRANT WRITE ON NAMESPACE bank.*"
	team := g.key("team", writesShop)
	require.NoError(t, admitWrite(team))

	shop, _ := g.control.State().Domains.Named("shop")
	g.quotas.Charge(shop.ID, quota.Write, 1<<20)
	require.ErrorIs(t, g.quotas.Admit(shop.ID, quota.Write), api.RateLimited)
	require.ErrorIs(t, admitWrite(team), api.RateLimited)
	require.NoError(t, admitWrite(g.key("bank", writesBank)))
	require.NoError(t, admitWrite(g.key("both", writesShop, writesBank)))
	require.NoError(t, admitWrite(g.authenticate(bootstrapSecret)))
}
