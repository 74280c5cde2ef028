package console

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/wwtest"
)

var manyFeeds = flag.Int("feeds", 60, "how many Feeds the list is tried with, from 51 to 10,000")

const (
	markupKey     = `<script>window.ran = 'key'</script>`
	markupPayload = `<img src="x" onerror="window.ran = 'payload'"><script>window.ran = 'payload'</script>`
)

type testCluster struct{ *wwtest.Riverbed }

func (tc testCluster) put(t *testing.T, feed, key, payload string) {
	t.Helper()
	_, err := tc.Client.AppendToFeed(t.Context(), api.FeedAppend{Feed: feed, Content: api.Content{
		Key: []byte(key), Payload: []byte(payload), Metadata: map[string][]byte{"<b>name</b>": []byte("<i>value</i>")},
	}})
	require.NoError(t, err)
}

// hasRows is the condition that every copy of a store or an Index serves so many rows.
func (tc testCluster) hasRows(t *testing.T, kind api.Kind, name string, rows int64) func() error {
	return func() error {
		inspect := api.InspectCopies{Kind: kind, Name: name}
		copies, err := client.RunOne[[]api.CopyStatus](t.Context(), tc.Client, inspect)
		if slices.ContainsFunc(copies, func(c api.CopyStatus) bool { return !c.Ready || c.Rows != rows }) {
			return fmt.Errorf("the copies are %+v", copies)
		}
		return err
	}
}

// The cases share a Riverbed and a browser, and each has a Domain of its own.
func TestTheConsole(t *testing.T) {
	tab := startBrowser(t)
	tc := testCluster{wwtest.Start(t)}
	tab.as(t).open(tc.Endpoints[0])
	for _, c := range []struct {
		name string
		run  func(*testing.T, testCluster, user)
	}{
		{"an empty Riverbed says what to do", emptyStates},
		{"markup stays text", markup},
		{"the policy refuses markup and other hosts", policy},
		{"awkward records are shown as they are", awkwardRecords},
		{"records are searched, paged and tailed", browsing},
		{"a long list is paged and filtered", longList},
		{"consumers are watched, sought and released", consumers},
		{"stores and Indexes are queried", queries},
		{"Pipes are drawn, paused and diagnosed", pipes},
		{"a Pipe's totals and rejects are shown", totals},
		{"the prompt asks before it destroys", prompt},
		{"a scoped key sees its own", scopedKey},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, tc, tab.as(t)) })
	}
}

func emptyStates(_ *testing.T, _ testCluster, u user) {
	u.see("Healthy", "3 nodes are up", "node-3", "leader", "Nothing consumes yet")
	for _, section := range []string{"Feeds", "Readers", "Subscriptions", "StateStores", "Indexes", "Pipes"} {
		u.click(section)
		u.see("No " + section + " yet")
	}
}

func markup(t *testing.T, tc testCluster, u user) {
	tc.Execute(t, "CREATE DOMAIN odd; CREATE FEED odd.markup COMMENT '<script>window.ran = 1</script>'; "+
		"DEFINE STATESTORE odd.rows FROM FEED odd.markup")
	tc.put(t, "odd.markup", markupKey, markupPayload)
	inert := func() {
		t.Helper()
		nothingRan := `window.ran === undefined && !document.querySelector('body script, :is(main, dialog) img')`
		require.True(t, valueOf[bool](u, nothingRan))
	}
	u.visit("feeds")
	u.see("<script>window.ran = 1</script>")
	inert()
	u.click("odd.markup")
	u.see(markupKey, markupPayload)
	u.click(markupKey)
	u.see("Cursor", markupKey, markupPayload, "<b>name</b> <i>value</i>")
	inert()
	u.press(kb.Escape)
	u.click("Search")
	u.fill("Key is", markupKey)
	u.press(kb.Enter)
	u.see("1 match here", markupPayload)
	inert()
	u.until(tc.hasRows(t, api.KindStateStore, "odd.rows", 1))
	u.visit("stores?name=odd.rows")
	u.see(markupKey, markupPayload)
	inert()

	// A link is the one way in which someone else can choose a name.
	name := "odd.markup; DROP FEED odd.markup --<script>window.ran = 1</script>&x=/../"
	u.visit("feeds?name=" + url.QueryEscape(name))
	u.see(name, "Invalid name")
	inert()
	tc.Execute(t, "DESCRIBE FEED odd.markup")
}

func policy(t *testing.T, tc testCluster, u user) {
	_, err := evaluate[string](u, `document.createElement('div').innerHTML = '<b>x</b>'`)
	require.ErrorContains(t, err, "TrustedHTML")
	require.Equal(t, "connect-src", valueOf[string](u, fmt.Sprintf(`new Promise((done) => {
		document.addEventListener('securitypolicyviolation',
			(e) => e.effectiveDirective === 'connect-src' && done(e.effectiveDirective));
		fetch(%q, {mode: 'no-cors'}).then(() => done('sent'), () => {});
	})`, tc.Endpoints[1]+api.RouteHealth)))
	u.takeViolations()

	for path, want := range map[string]int{
		"/":                  http.StatusOK,
		"/main.js":           http.StatusOK,
		"/lib":               http.StatusNotFound,
		"/%2e%2e/console.go": http.StatusNotFound,
	} {
		answer, err := http.Get(tc.Endpoints[0] + "/console" + path)
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		require.Equal(t, want, answer.StatusCode, path)
	}
}

func awkwardRecords(t *testing.T, tc testCluster, u user) {
	tc.Execute(t, "CREATE DOMAIN raw; CREATE FEED raw.bytes")
	huge := strings.Repeat("0123456789abcdef", 7<<16)
	tc.put(t, "raw.bytes", "huge", huge)
	tc.put(t, "raw.bytes", "binary", "\x00\xff\xfePNG")
	tc.put(t, "raw.bytes", "reversed\u202e", "")
	_, err := tc.Client.AppendToFeed(t.Context(), api.FeedAppend{Feed: "raw.bytes", Content: api.Content{
		Key:       []byte("numbers"),
		Payload:   []byte(`{"id":18446744073709551615,"price":19.90,"id":[]}`),
		EventTime: new(api.Nanos(-1)),
	}})
	require.NoError(t, err)

	u.visit("feeds?name=raw.bytes")
	u.see("These records are large, so this is just the last 1 record.")
	u.click("numbers")
	u.see(`{ "id": 18446744073709551615, "price": 19.90, "id": [] }`, "1969-12-31 23:59:59.999999999 UTC")
	u.press(kb.Escape)
	u.click("From the start")
	u.click("huge")
	require.Less(t, len(u.see("the first 64 KiB of 7.0 MiB")), 70<<10)
	downloads := t.TempDir()
	allow := cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads}
	_, err = chromedp.CallBrowser(u.ctx, cdpbrowser.SetDownloadBehavior, allow)
	require.NoError(t, err)
	u.click("Download the payload")
	u.until(func() error {
		saved, err := os.ReadFile(filepath.Join(downloads, "payload.bin"))
		if err == nil && string(saved) != huge {
			err = fmt.Errorf("%d other bytes were saved", len(saved))
		}
		return err
	})
	u.press(kb.Escape)
	u.click("Next")
	u.see("00 ff fe 50 4e 47", `reversed\u202e empty`)
	u.click("binary")
	u.see("000000 00 ff fe 50 4e 47 ...PNG")
}

func browsing(t *testing.T, tc testCluster, u user) {
	tc.Execute(t, "CREATE DOMAIN log; CREATE FEED log.lines")
	u.visit("feeds?name=log.lines")
	u.click("Live tail")
	u.see("Waiting for records")
	tc.put(t, "log.lines", "a", "the needle")
	u.see("the needle")
	tc.put(t, "log.lines", "b", "some hay")
	u.see("some hay", "the needle")

	u.click("some hay") // and from here on by keyboard
	u.press(kb.Escape)
	u.see("Live tail")
	u.press(kb.ArrowDown + kb.Enter)
	u.see("Cursor", "the needle", "!some hay")
	u.press(kb.Escape)

	u.click("Search")
	u.fill("Payload contains", "needle")
	u.press(kb.Enter)
	u.see("1 match here, with 2 records searched to the end", "!some hay")
}

func longList(t *testing.T, tc testCluster, u user) {
	tc.Execute(t, "CREATE DOMAIN many")
	var script strings.Builder
	for n := range *manyFeeds {
		fmt.Fprintf(&script, "CREATE FEED many.f%05d;", n)
		if n%200 == 199 || n == *manyFeeds-1 {
			tc.Execute(t, script.String())
			script.Reset()
		}
	}
	u.visit("feeds")
	u.see("Page 1")
	u.press("/")
	u.write("many.")
	u.see("many.f00000", "many.f00049", "!many.f00050", "!log.lines")
	u.click("Next")
	u.see("Page 2", "many.f00050", "!many.f00049", "!odd.markup")
	last := fmt.Sprintf("many.f%05d", *manyFeeds-1)
	u.press("/")
	u.write(last)
	u.see(last, "!Page")
	u.visit("")
	u.see("Nodes and replicas", "records/s")
}

func consumers(t *testing.T, tc testCluster, u user) {
	ctx := t.Context()
	tc.Execute(t, "CREATE DOMAIN work; CREATE FEED work.jobs; CREATE READER audit FROM work.jobs; "+
		"CREATE SUBSCRIPTION work.crew FROM work.jobs MAX DELIVERY ATTEMPTS 1")
	tc.put(t, "work.jobs", "k", "poison")
	u.visit("readers?name=audit")
	u.see("Lag 1 records")
	u.click("Seek…")
	u.click("Move to")
	u.press(kb.ArrowDown)
	u.click("Seek")
	u.see("Lag 0 records", "Starts at now")
	u.click("Seek…")
	u.click("Move to")
	u.press(kb.ArrowDown + kb.ArrowDown)
	u.click("Event time (UTC)")
	valueOf[string](u, `document.activeElement.value = '2020-02-29T12:30:15'`) // how it is typed depends on the locale
	u.click("Seek")
	u.see("Lag 1 records", "Starts at 2020-02-29 12:30:15 UTC")

	member, err := tc.Client.Join(ctx, "work.crew")
	require.NoError(t, err)
	lease, err := member.Claim(ctx, time.Minute)
	require.NoError(t, err)
	page, err := lease.Fetch(ctx, 1, 0)
	require.NoError(t, err)
	u.visit("subscriptions?name=work.crew")
	u.see(member.ID().String()+" working", "Nothing is set aside")
	u.click("Seek…")
	u.click("Seek")
	u.see("cannot be moved while a lease lives", "Stop its members")

	require.NoError(t, lease.Fail(ctx, page, 0))
	lease, err = member.Claim(ctx, time.Minute)
	require.NoError(t, err)
	u.until(func() error {
		page, err = lease.Fetch(ctx, 1, 0)
		if err == nil && len(page.Exhausted) == 0 {
			err = fmt.Errorf("nothing was set aside: %+v", page)
		}
		return err
	})
	u.visit("subscriptions?name=work.crew")
	u.click("View")
	u.see("Cursor", "poison")
	u.press(kb.Escape)
	u.click("Discard")
	u.see("Discard 1 record?")
	u.click("Cancel")
	u.click("Redeliver")
	u.see("redelivering")
	page, err = lease.Fetch(ctx, 1, stepTimeout/2)
	require.NoError(t, err)
	require.Equal(t, "poison", string(page.Records[0].Payload))
}

func queries(t *testing.T, tc testCluster, u user) {
	tc.Execute(t, "CREATE DOMAIN db; CREATE FEED db.lines")
	// These ids are one float64.
	tc.put(t, "db.lines", "line-a", `{"id":9007199254740992,"city":"oslo","price":19.90}`)
	tc.put(t, "db.lines", "line-b", `{"id":9007199254740993,"city":"oslo","price":5}`)
	tc.put(t, "db.lines", "line-c", `{"id":3,"city":"bergen","price":7}`)
	tc.Execute(t, `CREATE INDEX db.lines.bycity ON db.lines FIELDS JSON city, JSON id;
		DEFINE STATESTORE db.table FROM FEED db.lines COLUMNS id INTEGER, city STRING, price DECIMAL
			PRIMARY KEY id KEYS town = JSON city`)
	u.until(tc.hasRows(t, api.KindIndex, "db.lines.bycity", 3))
	u.until(tc.hasRows(t, api.KindStateStore, "db.table", 3))

	u.visit("indexes?name=db.lines.bycity")
	u.see("line-a", "line-b", "line-c", "node-3")
	u.fill("JSON id is", "3")
	u.press(kb.Enter)
	u.see("Fill them in from the left", "!line-a")

	u.visit("indexes?name=db.lines.bycity")
	u.fill("JSON city is", "oslo")
	u.press(kb.Enter)
	u.see("line-a", "line-b", "!line-c")
	u.fill("Next field from", "9007199254740993")
	u.fill("To", "9223372036854775807")
	u.press(kb.Enter)
	u.see("line-b", "!line-a")
	u.fill("Next field from", "")
	u.fill("To", "9007199254740992.5")
	u.press(kb.Enter)
	u.see("line-a", "!line-b")

	u.visit("stores?name=db.table")
	u.see("9007199254740992 oslo 19.90", "9007199254740993 oslo 5")
	u.fill("id", "9007199254740993")
	u.press(kb.Enter)
	u.see("9007199254740993 oslo 5", "!19.90")
	u.click("Find by")
	u.press(kb.ArrowDown)
	u.fill("town is", "bergen")
	u.press(kb.Enter)
	u.see("3 bergen 7", "!oslo")

	u.click("Drop")
	u.see("Drop StateStore db.table?")
	u.click("Drop")
	u.see("Durable maps", "!db.table")
}

func pipes(t *testing.T, tc testCluster, u user) {
	tc.Execute(t, "CREATE DOMAIN flow; CREATE FEED flow.in; CREATE FEED flow.out; "+
		"CREATE PIPE flow.copy FROM FEED flow.in TO FEED flow.out")
	stage := func() api.PipeStage {
		pipe, err := tc.Client.Pipe("flow.copy").Describe(t.Context())
		require.NoError(t, err)
		return pipe.Stage
	}
	u.visit("pipes")
	u.see("Feed flow.in forward flow.copy", "Feed flow.out")
	u.click("Pause flow.copy")
	u.see("Pipe flow.copy is paused")
	require.Equal(t, api.PipePaused, stage())
	u.click("Resume flow.copy")
	u.see("Pipe flow.copy is resumed")
	require.Equal(t, api.PipeDeclared, stage())

	tc.Execute(t, "SEAL FEED flow.out")
	tc.put(t, "flow.in", "k", "v")
	u.visit("")
	u.see("Degraded", "Pipe flow.copy is blocked", "sealed")
	u.click("Open the Pipe")
	u.see("blocked", "Lag 1 records yet")
}

func prompt(t *testing.T, tc testCluster, u user) {
	run := func(script string) {
		u.fill("WCL statements", script)
		u.press(kb.Enter, chromedp.ModifierCtrl)
	}
	u.visit("wcl")
	run("CREATE DOMAIN typed COMMENT 'a; DROP it'; CREATE FEED typed.one -- ; DROP\n; SHOW STATUS")
	u.see("created Feed typed.one", "SHOW STATUS")
	run("SHOW FEDS")
	u.see("WCL syntax error: line 1, column 6")

	run("CREATE OR REPLACE PIPE typed.copy FROM FEED typed.one TO FEED typed.two")
	u.see("may not be undone")
	u.click("Cancel")
	run("/* SHOW */ -- a; SHOW\ndrop FEED typed.one")
	u.see("Run 1 statement that may not be undone?", "drop FEED typed.one")
	u.press(kb.Enter) // which is Cancel
	u.see("Run statements")
	tc.Execute(t, "DESCRIBE FEED typed.one")
	u.click("Run")
	u.see("may not be undone")
	u.click("Run")
	u.see("dropped Feed typed.one")
}

func scopedKey(t *testing.T, tc testCluster, u user) {
	tc.Execute(t, `CREATE DOMAIN mine; CREATE FEED mine.events; CREATE READER own FROM mine.events;
		CREATE DOMAIN theirs; CREATE FEED theirs.secrets; CREATE ROLE app; GRANT READ ON NAMESPACE mine.* TO ROLE app`)
	tc.put(t, "mine.events", "k", "my record")
	secret, _, err := tc.Client.IssueKey(t.Context(), "app", "app", time.Time{})
	require.NoError(t, err)

	u.visit("")
	u.click("Sign out")
	u.fill("API key", "not the key")
	u.press(kb.Enter)
	u.see("Invalid Admin API key")
	u.write(secret)
	u.press(kb.Enter)
	u.see("A scoped key", "mine.events", "own closed", "!theirs", "!node-1")
	u.click("mine.events")
	u.see("my record")
	u.click("Details")
	u.see("Not for this key")
	u.click("Drop")
	u.click("Drop")
	u.see("does not have manage")
	u.visit("feeds?name=theirs.secrets")
	u.see("does not have read on theirs.secrets")
	require.NotContains(t, valueOf[string](u, `location.href + document.cookie + JSON.stringify(localStorage)`), secret)

	tc.Execute(t, "REVOKE API KEY app")
	u.visit("feeds")
	u.see("Invalid Admin API key", "!mine.events")
}
