// Package oracle asks a Riverbed and PostgreSQL the same random questions about the same untidy JSON.
//
// PostgreSQL is given each payload as it was written, and does all of its own parsing. Every part of a question is made
// twice over, once in WCL or CEL and once in SQL.
package oracle

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/dev/pgtest"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/wwtest"
)

var (
	comparisons = flag.Int("comparisons", 400, "how many answers to compare with PostgreSQL's; a seed gives 100")
	firstSeed   = flag.Int("seed", 1, "the first seed")
)

const (
	indexesPerSeed  = 3
	queriesPerIndex = 29
	pipesPerSeed    = 13
	perSeed         = indexesPerSeed*queriesPerIndex + pipesPerSeed

	// seedsAtOnce keeps the cores busy while some seeds wait for their Pipes.
	seedsAtOnce = 4
	// longWait is far longer than anything should take.
	longWait = time.Minute
)

//go:embed testdata/functions.sql
var functions string

func TestAnswersAreThoseOfPostgreSQL(t *testing.T) {
	postgres := pgtest.Start(t, "jit=off")
	_, err := postgres.Connect(t).Exec(t.Context(), functions)
	require.NoError(t, err)
	config := wwtest.Start(t).Config()
	config.OnWarning = func(string, api.Warning) {} // junk and mixed types bring many
	riverbed, err := client.New(config)
	require.NoError(t, err)
	defer riverbed.Close()

	all := &tally{byKind: map[string]score{}}
	var seeds errgroup.Group
	seeds.SetLimit(seedsAtOnce)
	for seed := *firstSeed; (seed-*firstSeed)*perSeed < *comparisons; seed++ {
		seeds.Go(func() error {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				trial{newDice(seed), t, seed, riverbed, postgres.Connect(t), all}.run()
			})
			return nil
		})
	}
	require.NoError(t, seeds.Wait())
	t.Log(all)
}

// trial is one seed's work. It has a Domain and temporary tables of its own.
type trial struct {
	dice
	t        *testing.T
	seed     int
	riverbed *client.Client
	postgres *pgx.Conn
	tally    *tally
}

// run defines everything between two halves of the records, so that each is met both as a backlog and as it comes.
func (tr trial) run() {
	events, others := tr.records(160), tr.records(60)
	tr.load("events", events)
	tr.load("others", others)
	tr.sql(`CREATE TEMP TABLE latest AS
		SELECT * FROM (SELECT DISTINCT ON (key) * FROM events ORDER BY key, n DESC) r WHERE doc IS NOT NULL`)

	tr.wcl("CREATE DOMAIN @; CREATE FEED @.events; CREATE FEED @.others; DEFINE STATESTORE @.latest FROM FEED @.events")
	tr.write("@.events", events[:len(events)/2])
	tr.write("@.others", others[:len(others)/2])
	indexes := repeat(indexesPerSeed, tr.defineIndex)
	pipes := repeat(pipesPerSeed, tr.definePipe)
	tr.catchUp(pipes)
	tr.write("@.events", events[len(events)/2:])
	tr.write("@.others", others[len(others)/2:])
	tr.catchUp(pipes)

	for _, p := range pipes {
		tr.endWaits(p)
	}
	for _, x := range indexes {
		for range queriesPerIndex {
			tr.compareQuery(x, events)
		}
		tr.wcl("DROP INDEX " + x.name)
	}
	for _, p := range pipes {
		tr.comparePipe(p)
	}
	tr.wcl("DROP STATESTORE @.latest; DROP FEED @.events; DROP FEED @.others")
}

// name puts the trial's Domain for each @.
func (tr trial) name(text string) string {
	return strings.ReplaceAll(text, "@", fmt.Sprint("seed", tr.seed))
}

func (tr trial) wcl(script string) {
	tr.t.Helper()
	_, err := tr.riverbed.Execute(tr.t.Context(), tr.name(script))
	require.NoError(tr.t, err, script)
}

func (tr trial) sql(statement string, arguments ...any) {
	tr.t.Helper()
	_, err := tr.postgres.Exec(tr.t.Context(), statement, arguments...)
	require.NoError(tr.t, err, statement)
}

// ask gives PostgreSQL's answer to a query of one column of text.
func (tr trial) ask(query string) []string {
	tr.t.Helper()
	rows, err := tr.postgres.Query(tr.t.Context(), query, pgx.QueryExecModeExec)
	require.NoError(tr.t, err, query)
	answer, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(tr.t, err, query)
	return answer
}

func (tr trial) eventually(condition func() error) {
	tr.t.Helper()
	ctx, cancel := context.WithTimeout(tr.t.Context(), longWait)
	defer cancel()
	require.NoError(tr.t, proctest.Until(ctx, condition))
}

// load makes a table of records, in which n counts from 1 and a tombstone has no doc.
func (tr trial) load(table string, records []record) {
	var keys, payloads []string
	for _, r := range records {
		keys, payloads = append(keys, r.key), append(payloads, r.payload)
	}
	tr.sql("CREATE TEMP TABLE " + table + " (key text, doc json, n int)")
	tr.sql("INSERT INTO "+table+` SELECT key, nullif(payload, '')::json, n
		FROM unnest($1::text[], $2::text[]) WITH ORDINALITY r(key, payload, n)`, keys, payloads)
}

func (tr trial) write(feed string, records []record) {
	producer, err := tr.riverbed.NewProducer(tr.t.Context(), client.ProducerConfig{Feed: tr.name(feed)})
	require.NoError(tr.t, err)
	defer producer.Close()
	for _, r := range records {
		message := client.Message{Key: []byte(r.key), Payload: []byte(r.payload)}
		if r.payload == "" {
			message.Metadata = map[string][]byte{api.Tombstone: []byte("true")}
		}
		_, err := producer.Send(tr.t.Context(), message)
		require.NoError(tr.t, err)
	}
	_, err = producer.Flush(tr.t.Context())
	require.NoError(tr.t, err)
}

// comparison is one question, as each side was asked it, and the rows of their answers.
type comparison struct {
	kind      string
	ours, sql string
	got, want []string
	// err is ours.
	err error
}

// judge reports a disagreement, and lets the trial go on to the others.
func (tr trial) judge(c comparison) {
	tr.t.Helper()
	agree := c.err == nil && slices.Equal(c.got, c.want)
	tr.tally.add(c.kind, len(c.want) > 0, agree)
	if agree {
		return
	}
	same := 0
	for same < min(len(c.got), len(c.want)) && c.got[same] == c.want[same] {
		same++
	}
	from := func(rows []string) []string { return rows[same:min(same+2, len(rows))] }
	tr.t.Errorf("%s\n%s\nThe error is %v. We give %d rows and PostgreSQL %d, of which the first %d agree.\n"+
		"Ours go on:   %s\nTheirs go on: %s\nReplay: go test ./tests/oracle -seed %d -comparisons %d",
		c.ours, c.sql, c.err, len(c.got), len(c.want), same, from(c.got), from(c.want), tr.seed, perSeed)
}

// tally counts the comparisons of all trials.
type tally struct {
	mu     sync.Mutex
	byKind map[string]score
	total  score
}

type score struct{ compared, withRows, disagreed int }

func (s score) plus(hasRows, agree bool) score {
	s.compared++
	if hasRows {
		s.withRows++
	}
	if !agree {
		s.disagreed++
	}
	return s
}

func (t *tally) add(kind string, hasRows, agree bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byKind[kind], t.total = t.byKind[kind].plus(hasRows, agree), t.total.plus(hasRows, agree)
}

func (t *tally) String() string {
	line := func(kind string, s score) string {
		return fmt.Sprintf("\n%-24s %5d asked, %5d not empty, %d differ", kind, s.compared, s.withRows, s.disagreed)
	}
	var lines []string
	for _, kind := range slices.Sorted(maps.Keys(t.byKind)) {
		lines = append(lines, line(kind, t.byKind[kind]))
	}
	return strings.Join(lines, "") + line("in all", t.total)
}
