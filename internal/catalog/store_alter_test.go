package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const storesToAlter = `CREATE DOMAIN shop; CREATE FEED shop.in; CREATE FEED shop.out
	; DEFINE STATESTORE shop.plain KEYS mail
	; DEFINE STATESTORE shop.table COLUMNS id STRING, price DECIMAL PRIMARY KEY id KEYS price, tag
	; DEFINE STATESTORE shop.latest FROM FEED shop.in
	; CREATE PIPE shop.rich FROM FEED shop.in TO FEED shop.out ENRICH STATESTORE shop.plain NAMED mail BY JSON mail
	; CREATE PIPE shop.counts FROM FEED shop.in WINDOW 1m BY KEY COUNT`

func alterStore(t *testing.T, c *catalogtest.Catalog, caller catalog.Caller, how string) error {
	commands, err := wcl.Parse("ALTER STATESTORE shop." + how)
	require.NoError(t, err)
	_, err = c.Apply(caller, commands[0])
	return err
}

func TestAnAlterationThatCannotWorkIsRefusedAtOnce(t *testing.T) {
	c := catalogtest.New(t, storesToAlter)
	for how, reason := range map[string]string{
		"plain ADD COLUMN n INTEGER":          "has no columns",
		"table ADD COLUMN n INTEGER NOT NULL": "cannot be NOT NULL",
		"table ADD COLUMN price STRING":       "already has a column",
		"table ADD COLUMN tag STRING":         "values from puts",
		"table ADD KEY tag":                   "already has a named key",
		"table ADD KEY k = KEY":               "have not kept",
		"latest ADD KEY k = METADATA k":       "have not kept",
		"latest ADD KEY k":                    "has no field",
		"latest DROP KEY k":                   "no named key",
		"plain DROP KEY mail":                 "used by",
		"counts DROP KEY pane":                "used by",
		"counts ADD KEY n = JSON n UNIQUE":    "could refuse the rows",
	} {
		require.ErrorContains(t, alterStore(t, c, catalog.Caller{}, how), reason, how)
	}
}

func TestAlteringAStoreNeedsTheRightToReadIt(t *testing.T) {
	c := catalogtest.New(t, storesToAlter)
	blind := c.Key("blind", "GRANT MANAGE ON NAMESPACE shop.*", "GRANT READ ON NAMESPACE shop.*",
		"DENY READ ON NAMESPACE shop.in")
	require.ErrorIs(t, alterStore(t, c, blind, "latest ADD KEY v = JSON v UNIQUE"), api.Unauthorized)
	require.NoError(t, alterStore(t, c, blind, "plain SET EXPIRE 1d"))
}

func TestAStoreChangesItsShapeOnlyOnceItsRowsHave(t *testing.T) {
	c := catalogtest.New(t, storesToAlter)
	store := func() catalog.Rowset {
		row, _ := c.State().StateStores.Named("shop.latest")
		return row
	}
	report := func(number uint64, at order.Stamp, refused bool) {
		alter := catalog.AlterationReport{Rowset: store().ID, Number: number, At: at, Refused: refused}
		c = catalogtest.From(t, catalog.ApplyIndexReport(c.State(), catalog.IndexReport{Alter: &alter}))
	}
	require.NoError(t, alterStore(t, c, catalog.Caller{}, "latest ADD KEY v = JSON v UNIQUE"))
	require.ErrorContains(t, alterStore(t, c, catalog.Caller{}, "latest SET EXPIRE NEVER"), "still being altered")
	report(1, 7, false)
	report(1, 9, false)
	require.EqualValues(t, 7, store().Alteration.At)
	report(1, 0, true)
	report(1, 0, false)
	require.Equal(t, api.Alteration{Number: 1, Refused: true}, store().StoreView().Alteration)

	require.NoError(t, alterStore(t, c, catalog.Caller{}, "latest ADD KEY v = JSON v"))
	report(1, 0, false)
	require.Empty(t, store().Keys)
	report(2, 0, false)
	require.Len(t, store().Keys, 1)
	require.Empty(t, store().FirstShape(store().Building).Keys, "a copy that was away still has rows of that Shape")

	require.NoError(t, alterStore(t, c, catalog.Caller{}, "latest ADD KEY w = JSON w UNIQUE"))
	report(3, 0, true)
	for number, refused := range map[uint64]bool{1: true, 2: false, 3: true} {
		require.Equal(t, refused, store().Alteration.WasRefused(number), "a retry of alteration %d", number)
	}
}

func TestAPipeWritesToNoStoreThatCouldRefuseItsRows(t *testing.T) {
	c := catalogtest.New(t, storesToAlter+"; DEFINE STATESTORE shop.panes KEYS key, pane")
	require.NoError(t, alterStore(t, c, catalog.Caller{}, "panes ADD KEY n = JSON n UNIQUE"))
	commands, err := wcl.Parse("CREATE PIPE shop.p FROM FEED shop.in TO STATESTORE shop.panes WINDOW 1m COUNT")
	require.NoError(t, err)
	_, err = c.Apply(catalog.Caller{}, commands[0])
	require.ErrorContains(t, err, "could refuse")
}
