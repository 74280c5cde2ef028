package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestANameMayHaveUnderscoresAndHyphensInside(t *testing.T) {
	d := newFixture(t, twoTenants)
	d.ok(`CREATE DOMAIN my-shop; CREATE FEED my-shop.order_lines -- a comment
		; CREATE FEED my-shop.stg__eu-west-1; CREATE WRITER till-2 TO my-shop.order_lines;
		CREATE SUBSCRIPTION my-shop.late_fees FROM my-shop.order_lines; CREATE ROLE data_team`)
	for _, name := range []string{"_a", "a_", "-a", "a-", "a--note", "a-_b", "a._b", "a-.b"} {
		d.refuses(api.InvalidName, "CREATE FEED my-shop."+name)
	}
}

// A hyphen sorts before the dot, and an underscore after it.
func TestADomainIsApartFromThoseWhoseNamesBeginLikeIts(t *testing.T) {
	d := newFixture(t, twoTenants)
	d.ok(`CREATE DOMAIN bank-eu; CREATE FEED bank-eu.loans; CREATE DOMAIN bank_us; CREATE FEED bank_us.loans;
		CREATE FEED bank.loans-old`)
	clerk := d.as("clerk", "GRANT READ ON NAMESPACE bank.*", "DENY READ ON NAMESPACE bank.loans")
	require.Equal(t, "bank.loans-old", clerk.names("SHOW FEEDS"))
	european := d.as("eu-clerk", "GRANT READ ON NAMESPACE bank-eu.*")
	require.Equal(t, "bank-eu.loans", european.names("SHOW FEEDS"))
}
