package catalog

import (
	"strings"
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

func TestAColumnAndANamedKeyMayHaveHyphensInside(t *testing.T) {
	d := newFixture(t, twoTenants)
	d.ok(`CREATE FEED bank.cards; CREATE FEED bank.named;
		DEFINE STATESTORE bank.people COLUMNS first-name STRING PRIMARY KEY first-name KEYS e-mail;
		CREATE PIPE bank.join FROM FEED bank.cards TO FEED bank.named ENRICH STATESTORE bank.people NAMED e-mail BY KEY;
		CREATE PIPE bank.by-type FROM FEED bank.cards BY card-type = JSON card-type COMPUTE in-use = COUNT`)
	for _, name := range []string{"-a", "a-", "a--note", "1a", strings.Repeat("a", 65)} {
		d.refuses(api.InvalidRequest, "DEFINE STATESTORE bank.bad COLUMNS "+name+" STRING",
			"CREATE PIPE bank.bad FROM FEED bank.cards COMPUTE "+name+" = COUNT")
		d.refuses(api.NotAllowed, "DEFINE STATESTORE bank.bad KEYS "+name)
	}
}

func TestAColumnThatRelease1RefusedIsRefusedAgainFromItsLog(t *testing.T) {
	d := fixture{TB: t, State: new(withNodes()), now: 100}
	d.ok("CREATE DOMAIN bank; DEFINE STATESTORE bank.people COLUMNS first_name STRING")
	d.refuses(api.InvalidRequest, "DEFINE STATESTORE bank.others COLUMNS first-name STRING")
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
