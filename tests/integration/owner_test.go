package integration

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestARolesCopiesStopWithItsKeyAndGoOnWithTheNext(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	feed := tc.newFeed(t)
	domain, _, _ := strings.Cut(feed, ".")
	app := tc.withRights(t, "MANAGE ON NAMESPACE "+domain+".*")
	app.wcl(t, "CREATE FEED %[1]s.out; CREATE PIPE %[1]s.p FROM FEED %[2]s TO FEED %[1]s.out; "+
		"CREATE INDEX %[1]s.i ON %[2]s FIELDS KEY", domain, feed)
	await := func(what string, met func() bool) { require.Eventually(t, met, time.Minute, 20*time.Millisecond, what) }
	copied := func(words string) func() bool {
		return func() bool { return payloads(tc.readAll(t, domain+".out")) == words }
	}
	query := func() error {
		_, err := tc.Execute(t.Context(), "GET INDEX "+domain+".i")
		return err
	}
	tc.putAll(t, feed, "before")
	await("the first copy", copied("before"))

	tc.wcl(t, "REVOKE API KEY %s", app.name)
	tc.putAll(t, feed, "after")
	await("the Pipe to say why it has stopped", func() bool {
		pipe := must(tc.Pipe(domain + ".p").Describe(t.Context()))(t)
		return pipe.State == api.PipeBlocked && strings.Contains(pipe.Problem, "no key left")
	})
	require.True(t, copied("before")())
	require.ErrorIs(t, query(), api.RightLost)

	_, _, err := tc.IssueKey(t.Context(), app.name, app.name, time.Time{})
	require.NoError(t, err)
	await("the second copy", copied("before after"))
	await("the Index", func() bool { return query() == nil })
}

func TestEachRoleHasItsOwnProducerNames(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	feed := tc.newFeed(t)
	first, second := tc.withRights(t, "WRITE ON NAMESPACE "+feed), tc.withRights(t, "WRITE ON NAMESPACE "+feed)
	send := func(p *client.Producer, offset int64, word string) {
		must(p.Send(t.Context(), client.Message{Key: []byte("k"), Payload: []byte(word), Offset: offset}))(t)
		must(p.Flush(t.Context()))(t)
	}
	open := func(as testCluster, name string) *client.Producer {
		return as.newProducer(t, client.ProducerConfig{Feed: feed, Name: name})
	}

	running := open(first.testCluster, "import")
	send(running, 1, "a1")
	send(open(second.testCluster, "import"), 50, "b50")
	send(open(tc, "import"), 60, "root60")
	send(running, 2, "a2")
	send(open(first.testCluster, "import"), 2, "again")

	// A name that the bootstrap key has opened is as one of Release 1: it keeps its offsets under any key.
	send(open(tc, "common"), 1, "c1")
	common := open(first.testCluster, "common")
	send(common, 1, "again")
	send(common, 2, "c2")
	require.Equal(t, "a1 b50 root60 a2 c1 c2", payloads(tc.readAll(t, feed)))
}

func TestAReaderThatAnAdministratorDeclaresBelongsToItsFirstUser(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	reader := client.ReaderConfig{Name: feed + ".invoices"}
	tc.wcl(t, "CREATE READER %s FROM %s", reader.Name, feed)
	app := tc.withRights(t, "READ ON NAMESPACE "+feed)
	other := tc.withRights(t, "READ ON NAMESPACE "+feed)

	must(app.OpenReader(t.Context(), reader))(t)
	require.Equal(t, app.name, must(tc.DescribeReader(t.Context(), reader.Name))(t).Owner)
	eventually(t, func() error { // a busy gateway may hear of it late
		_, err := other.OpenReader(t.Context(), reader)
		return errUnless(errors.Is(err, api.Unauthorized), "another Role's open gave %v", err)
	})
	isClaim := func(e api.AuditEvent) bool {
		return e.Action == "set_owner" && e.Target != nil && *e.Target == reader.Name
	}
	require.True(t, slices.ContainsFunc(must(tc.AuditEvents(t.Context(), 1000))(t), isClaim))
}
