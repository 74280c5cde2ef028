// Package postgres copies PostgreSQL tables into Feeds, and then follows them by logical replication.
//
// Each change becomes a record exactly once. The source keeps nothing locally: its capture.State is a row in the
// Riverbed, which is saved only when the Feeds have acknowledged all that it covers, and only then confirmed
// to PostgreSQL. Whatever the stream cannot tell is put right by a copy, which writes only what the Feed lacks.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/whitewater-go/whitewater/internal/postgres/capture"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// Config says what a Source follows, and where to.
type Config struct {
	URL string
	// Tables are each of the form [schema.]table[=feed].
	Tables []string
	Domain string
	// Name tells the source from others of the Domain or the server. It defaults to the Domain's.
	Name string
	// Recopy gives up the saved position, and makes the Feeds equal to their tables whatever they hold.
	Recopy bool
	// Say is given remarks for a person, one at a time.
	Say func(remark string)
	// Interval is how often the position is saved, and the tables' definitions are read. It defaults to a second.
	Interval time.Duration
}

// Source is one instance. It runs once.
type Source struct {
	config   Config
	database *pgx.ConnConfig
	targets  []capture.Target
	slot     string
	id       uuid.UUID
	// reached says that both sides have answered, and claimed that this instance has fenced the others.
	reached, claimed bool
}

// New checks a Config. It connects to nothing.
func New(config Config) (*Source, error) {
	config.Name = cmp.Or(config.Name, config.Domain)
	config.Interval = cmp.Or(config.Interval, time.Second)
	database, badURL := parseURL(config.URL)
	targets, badTable := capture.Targets(config.Domain, config.Tables)
	slot, badName := capture.SlotName(config.Name)
	if err := cmp.Or(badURL, api.CheckName(config.Domain), badTable, badName); err != nil {
		return nil, err
	}
	return &Source{config: config, database: database, targets: targets, slot: slot, id: uuid.New()}, nil
}

// ErrFenced ends a Source when another instance has taken over.
var ErrFenced = errors.New("another instance of this source has taken over; " +
	"to run two sources into one Domain, give each its own --name")

// errStartOver ends a session whose successor will find out what to do.
var errStartOver = errors.New("a table or the saved position has changed")

var reconnecting = retry.Policy{MinPause: 200 * time.Millisecond, MaxPause: 5 * time.Second}

// Run follows the tables until ctx ends, and then returns nil. Once it has reached both sides it outlasts any
// outage of either, so an error is one that a person has to see to.
func (s *Source) Run(ctx context.Context, c *client.Client) error {
	err := s.runSessions(ctx, c)
	if s.claimed && !errors.Is(err, ErrFenced) {
		s.say("a replication slot keeps PostgreSQL's log until its source runs again; to stop for good, run: "+
			"SELECT pg_drop_replication_slot('%s'); DROP PUBLICATION %[1]s", s.slot)
	}
	return explain(err)
}

func (s *Source) runSessions(ctx context.Context, c *client.Client) error {
	pauses := reconnecting.Backoff()
	for {
		began := time.Now()
		err := s.runSession(ctx, c)
		if ctx.Err() != nil {
			return nil
		}
		if !s.reached || !isPassing(err) {
			return err
		}
		if time.Since(began) > time.Minute {
			pauses.Reset()
		}
		s.say("%v; trying again", err)
		if !pauses.Wait(ctx) {
			return nil
		}
	}
}

func (s *Source) say(format string, args ...any) { s.config.Say(fmt.Sprintf(format, args...)) }
