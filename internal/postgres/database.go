package postgres

import (
	"context"
	_ "embed" // for describe.sql
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/whitewater-go/whitewater/internal/postgres/capture"
)

// database asks PostgreSQL about its catalog, on behalf of the source whose slot and publication have the name.
type database struct {
	*pgx.Conn
	name string
}

// oldestVersion is the first that publishes a partitioned table as one.
const oldestVersion = 13

func (d database) checkSettings(ctx context.Context) error {
	var (
		version int
		level   string
		standby bool
	)
	err := d.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000,
		current_setting('wal_level'), pg_is_in_recovery()`).Scan(&version, &level, &standby)
	switch {
	case err != nil:
		return err
	case version < oldestVersion:
		return fmt.Errorf("this is PostgreSQL %d; upgrade it to %d or later", version, oldestVersion)
	case standby:
		return errors.New("this PostgreSQL is a standby; give the URL of its primary")
	case level != "logical":
		return fmt.Errorf("PostgreSQL's wal_level is %s, which does not log rows; "+
			"run ALTER SYSTEM SET wal_level = logical, and restart PostgreSQL", level)
	}
	return nil
}

//go:embed describe.sql
var describeQuery string

// describe reads a table's definition, and refuses one that cannot be followed.
func (d database) describe(ctx context.Context, name string) (table capture.Table, _ error) {
	err := d.QueryRow(ctx, describeQuery, name, d.name).Scan(&table)
	if errors.Is(err, pgx.ErrNoRows) {
		return table, fmt.Errorf(`there is no table %s; name it as in SQL, such as 'sales."Orders"'`, name)
	}
	if err != nil {
		return table, fmt.Errorf("looking up %s: %w", name, err)
	}
	return table, table.Check()
}

func (d database) describeAll(ctx context.Context, targets []capture.Target) (tables []capture.Table, _ error) {
	for _, target := range targets {
		table, err := d.describe(ctx, target.Table)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, capture.CheckTogether(tables)
}

// server leaves out the Slot.
func (d database) server(ctx context.Context, replication *stream) (server capture.Server, _ error) {
	system, err := pglogrepl.IdentifySystem(ctx, replication.conn)
	if err != nil {
		return server, err
	}
	server.End = system.XLogPos
	var oid uint32
	err = d.QueryRow(ctx, `SELECT oid, EXISTS (SELECT FROM pg_publication WHERE pubname = $1)
		FROM pg_database WHERE datname = current_database()`, d.name).Scan(&oid, &server.HasPublication)
	server.Database = fmt.Sprintf("%s/%d/%d", system.SystemID, system.Timeline, oid)
	return server, err
}

// slot gives nil if there is none.
func (d database) slot(ctx context.Context) (*capture.Slot, error) {
	var slot capture.Slot
	err := d.QueryRow(ctx, `SELECT coalesce(confirmed_flush_lsn, '0/0')::text, coalesce(active_pid, 0),
		database IS DISTINCT FROM current_database(), wal_status IS NOT DISTINCT FROM 'lost'
		FROM pg_replication_slots WHERE slot_name = $1`, d.name).
		Scan(&slot.Confirmed, &slot.Reader, &slot.Foreign, &slot.Invalid)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return &slot, err
}

// evict ends the stream of an instance that has been fenced, or that died unnoticed.
func (d database) evict(ctx context.Context) error {
	const terminate = "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = $1"
	_, err := d.Exec(ctx, terminate, d.name)
	if codeOf(err) == notPermitted {
		return nil // another user's instance ends by itself, or at wal_sender_timeout
	}
	return err
}

// publish makes the publication have just these tables. It changes nothing that is so already, so an
// administrator can do it for a user who may not.
func (d database) publish(ctx context.Context, tables []capture.Table) error {
	const options = "(publish = 'insert, update, delete, truncate', publish_via_partition_root = true)"
	var (
		complete bool
		members  int
	)
	err := d.QueryRow(ctx, `SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot,
		(SELECT count(*) FROM pg_publication_rel WHERE prpubid = p.oid)
		FROM pg_publication p WHERE pubname = $1`, d.name).Scan(&complete, &members)
	var names []string
	for _, table := range tables {
		names = append(names, "ONLY "+table.Name)
	}
	list := strings.Join(names, ", ")
	statement := fmt.Sprintf("ALTER PUBLICATION %s SET TABLE %s", d.name, list)
	switch unpublished := func(t capture.Table) bool { return t.Published == "" }; {
	case errors.Is(err, pgx.ErrNoRows):
		statement = fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE %s WITH %s", d.name, list, options)
	case err != nil:
		return err
	case !complete:
		statement += fmt.Sprintf("; ALTER PUBLICATION %s SET %s", d.name, options)
	case members == len(tables) && !slices.ContainsFunc(tables, unpublished):
		return nil
	}
	_, err = d.Exec(ctx, statement)
	if codeOf(err) == notPermitted {
		return fmt.Errorf("the PostgreSQL user may not publish the tables; have their owner or a superuser run: %s",
			statement)
	}
	return err
}

// typeNames gives the SQL for the type of each of a relation's columns.
func (d database) typeNames(ctx context.Context, relation *pglogrepl.RelationMessage) (names []string, _ error) {
	var (
		types     []uint32
		modifiers []int32
	)
	for _, column := range relation.Columns {
		types, modifiers = append(types, column.DataType), append(modifiers, column.TypeModifier)
	}
	err := d.QueryRow(ctx, "SELECT ARRAY(SELECT format_type(t, m) FROM unnest($1::oid[], $2::int[]) c(t, m))",
		types, modifiers).Scan(&names)
	return names, err
}
