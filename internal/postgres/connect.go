package postgres

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const connectTimeout = 10 * time.Second

// settings keep a value's text, and so its key and payload, the same whatever the server's defaults are.
var settings = map[string]string{
	"client_encoding": "UTF8", "timezone": "UTC", "datestyle": "ISO", "intervalstyle": "postgres",
	"bytea_output": "hex", "extra_float_digits": "3", "standard_conforming_strings": "on", "array_nulls": "on",
	"xmloption": "content",
	// A policy then fails the copy, instead of hiding rows from it.
	"row_security": "off",
	// A copy takes as long as it takes.
	"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0",
	// Compiling the queries on the catalog would take far longer than running them.
	"jit": "off",
}

// urlPattern refuses a URL in which part of a password could pass for a host or a database, which errors name.
var urlPattern = regexp.MustCompile(`^postgres(ql)?://([^@/?#]*@)?[^@]*$`)

func parseURL(text string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(text)
	if err != nil || !urlPattern.MatchString(text) {
		// The library's error quotes the URL, and cannot always find the password in one that is malformed.
		return nil, errors.New("the URL is not of the form postgres://user@host:5432/database?sslmode=require, or an " +
			"option or file in it is wrong; write @ / ? # % in a user or password as %40 %2F %3F %23 %25")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "wwctl source")
	// The server ignores a name's case, so a URL's TimeZone would win on some connections and not on others.
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool {
		name = strings.ToLower(name)
		return settings[name] != "" || name == "replication"
	})
	maps.Copy(config.RuntimeParams, settings)
	return config, nil
}

// HasPassword reports whether a URL holds one.
func HasPassword(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil {
		return false
	}
	_, has := parsed.User.Password()
	return has || parsed.Query().Has("password")
}

func (s *Source) connect(ctx context.Context) (*pgx.Conn, error) {
	return pgx.ConnectConfig(ctx, s.database)
}

func (s *Source) connectForReplication(ctx context.Context) (*pgconn.PgConn, error) {
	config := s.database.Config.Copy()
	config.RuntimeParams["replication"] = "database"
	return pgconn.ConnectConfig(ctx, config)
}

// hangUp closes a connection, with a goodbye if the server takes one soon.
func hangUp(conn interface{ Close(context.Context) error }) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx)
}
