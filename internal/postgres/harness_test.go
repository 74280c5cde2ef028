package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/pgtest"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/wwtest"
)

const patience = time.Minute

// world is a database and a Domain of one test's own, which have the same name.
type world struct {
	*testing.T
	server *pgtest.Server
	bed    *wwtest.Riverbed
	name   string
	url    string
	conn   *pgx.Conn
}

var worlds atomic.Int32

func newWorld(t *testing.T, server *pgtest.Server, bed *wwtest.Riverbed) *world {
	w := &world{T: t, server: server, bed: bed, name: fmt.Sprint("shop", worlds.Add(1))}
	_, err := server.Connect(t).Exec(t.Context(), "CREATE DATABASE "+w.name)
	require.NoError(t, err)
	w.url = strings.Replace(server.URL, "/postgres?", "/"+w.name+"?", 1)
	w.connect()
	return w
}

func (w *world) connect() {
	conn, err := pgx.Connect(w.Context(), w.url)
	require.NoError(w, err)
	w.Cleanup(func() { hangUp(conn) })
	w.conn = conn
}

// sql runs each script as a transaction.
func (w *world) sql(scripts ...string) {
	w.Helper()
	for _, script := range scripts {
		_, err := w.conn.Exec(w.Context(), script)
		require.NoError(w, err, script)
	}
}

func (w *world) ask(query string) (answer string) {
	w.Helper()
	require.NoError(w, w.conn.QueryRow(w.Context(), "SELECT ("+query+")::text").Scan(&answer))
	return answer
}

func (w *world) wcl(script string) { w.bed.Execute(w.T, strings.ReplaceAll(script, "$", w.name)) }

func (w *world) config(tables ...string) Config {
	say := func(remark string) { w.Log(remark) }
	return Config{URL: w.url, Tables: tables, Domain: w.name, Say: say, Interval: 100 * time.Millisecond}
}

// instance is a running Source.
type instance struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func (w *world) start(config Config) *instance {
	w.Helper()
	source, err := New(config)
	require.NoError(w, err)
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	running := &instance{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(running.done)
		running.err = source.Run(ctx, w.bed.Client)
	}()
	w.Cleanup(running.kill)
	return running
}

// kill is as abrupt as a real one: a source saves and flushes nothing on its way out.
func (i *instance) kill() {
	i.cancel()
	<-i.done
}

func (i *instance) wait() error {
	<-i.done
	return i.err
}

func (w *world) until(running *instance, condition func() error) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	require.NoError(w, proctest.Until(ctx, func() error {
		select {
		case <-running.done:
			require.FailNow(w, "the source has ended", "%v\n%v", running.err, condition())
		default:
		}
		return condition()
	}))
}

// settle waits until the source has confirmed all that has been logged, and needs no copy.
func (w *world) settle(running *instance) {
	w.Helper()
	end := w.ask("pg_current_wal_flush_lsn()")
	w.until(running, func() error {
		if !w.hasConfirmed(end) {
			return errors.New("the slot is behind")
		}
		state, err := loadState(w.Context(), w.bed.Client, w.name, w.name)
		require.NoError(w, err)
		if state.Position == 0 {
			return errors.New("the tables have not been taken up")
		}
		for name, progress := range state.Feeds {
			if progress.Lacks != 0 && w.ask(fmt.Sprintf(isPublished, progress.Shape.OID)) == "true" {
				return fmt.Errorf("%s needs a copy", name)
			}
		}
		return nil
	})
}

const isPublished = "EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = %d)"

func (w *world) hasConfirmed(position string) bool {
	const query = "EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = '%s' AND confirmed_flush_lsn >= '%s')"
	return w.ask(fmt.Sprintf(query, "whitewater_"+w.name, position)) == "true"
}

func (w *world) records(feed string) (records []record) {
	for r, err := range w.bed.Client.Records(w.Context(), api.StreamRead{Feed: w.name + "." + feed}) {
		if errors.Is(err, api.NotFound) {
			return nil
		}
		require.NoError(w, err)
		records = append(records, record(r))
	}
	return records
}

// history has each key's payloads, with "-" before a tombstone's.
func (w *world) history(feed string) map[string][]string {
	history := map[string][]string{}
	for _, r := range w.records(feed) {
		payload := string(r.Payload)
		if r.isTombstone() {
			payload = "-" + payload
		}
		history[string(r.Key)] = append(history[string(r.Key)], payload)
	}
	return history
}

// awaitEqual waits until the Feed's latest payloads are, byte for byte, the table's rows.
func (w *world) awaitEqual(running *instance, feed, table string) {
	w.Helper()
	rows, _ := w.conn.Query(w.Context(), "SELECT row_to_json(t.*)::text FROM "+table+" t")
	payloads, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(w, err)
	want := map[string]int{}
	for _, payload := range payloads {
		want[payload]++
	}
	w.until(running, func() error {
		got := map[string]int{}
		for _, versions := range w.history(feed) {
			if last := versions[len(versions)-1]; last[0] != '-' {
				got[last]++
			}
		}
		if !maps.Equal(want, got) {
			return fmt.Errorf("the table has\n%.3000s\nand the Feed\n%.3000s", fmt.Sprint(want), fmt.Sprint(got))
		}
		return nil
	})
}

// requireStreamed fails if a copy has had to put a row right, after the first so many records.
func (w *world) requireStreamed(feed string, copied int) {
	w.Helper()
	for _, r := range w.records(feed)[copied:] {
		require.NotEqual(w, "copy", string(r.Metadata[causeEntry]), "%.200s", r.Payload)
	}
}

func (w *world) awaitRecords(running *instance, feed string, least int) {
	w.Helper()
	w.until(running, func() error {
		if n := len(w.records(feed)); n < least {
			return fmt.Errorf("%s has %d of %d records", feed, n, least)
		}
		return nil
	})
}
