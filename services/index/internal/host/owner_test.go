package host

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAStoreTakesNoRecordWhileItsOwnerLacksTheRight(t *testing.T) {
	c := newCluster(t, sourcedStore+`; CREATE ROLE app; GRANT READ ON NAMESPACE shop.* TO ROLE app;
		SET OWNER OF STATESTORE shop.rows TO ROLE app; ISSUE API KEY app ROLE app DIGEST `+api.KeyDigest("app"))
	run := func(script string) {
		c.changeCatalog(func(state catalog.State) catalog.State {
			control := catalogtest.From(t, state)
			control.Run(script)
			return control.State()
		})
	}
	c.write("before")
	c.awaitCaughtUp("a")

	run("REVOKE READ ON NAMESPACE shop.* FROM ROLE app")
	c.write("after")
	c.await("a to say why it has stopped", func() bool { return c.replica("a").status().hasProblem(api.RightLost) })
	require.EqualValues(t, 1, c.replica("a").status().state.Rows)
	_, err := c.keys("a")
	require.ErrorIs(t, err, api.RightLost)

	run("GRANT READ ON NAMESPACE shop.in TO ROLE app")
	c.awaitCaughtUp("a")
	c.requireKeys("a", "after", "before")
}
