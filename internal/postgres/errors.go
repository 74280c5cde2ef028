package postgres

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/whitewater-go/whitewater/internal/postgres/capture"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// PostgreSQL's error codes.
const (
	wrongPassword      = "28P01"
	notPermitted       = "42501"
	noSuchObject       = "42704"
	tooManyConnections = "53300"
	noFreeSlot         = "53400"
	inUse              = "55006"
)

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func hasClass(code string, classes ...string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(code, class) })
}

// isPassing reports whether a new session may succeed with nobody's help.
func isPassing(err error) bool {
	if code := codeOf(err); code != "" {
		// Connections, deadlocks, resources, and shutdowns.
		return code == inUse || code != noFreeSlot && hasClass(code, "08", "40", "53", "57")
	}
	// A Producer that has given up refuses every Message, but its code still says why.
	if failure, ok := errors.AsType[*api.Error](err); ok && failure.Code.Outcome() != api.Refused {
		return true
	}
	_, broken := errors.AsType[*net.OpError](err)
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	passing := []error{
		errStartOver, io.EOF, io.ErrUnexpectedEOF, pgconn.ErrConnClosed,
		api.StaleEpoch, api.ConditionFailed, // the next session sees which instance has won
	}
	return broken || unreachable || slices.ContainsFunc(passing, func(kind error) bool { return errors.Is(err, kind) })
}

// isBadValue reports whether PostgreSQL no longer takes a value or a type that it once sent.
func isBadValue(err error) bool {
	code := codeOf(err)
	return code != notPermitted && hasClass(code, "22", "23", "42")
}

// explain adds the remedy to one of PostgreSQL's errors.
func explain(err error) error {
	var remedy string
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	switch code := codeOf(err); {
	case code == wrongPassword:
		remedy = "put the user's password in PGPASSWORD or ~/.pgpass"
	case code == notPermitted:
		remedy = "the PostgreSQL user needs REPLICATION, SELECT on the tables, and USAGE on their schemas"
	case code == noFreeSlot:
		remedy = "a source needs one slot, and two while it copies; drop unused ones, or raise max_replication_slots"
	case code == tooManyConnections:
		remedy = "a source needs two connections and two senders; raise max_connections or max_wal_senders"
	case code == noSuchObject:
		remedy = capture.Recopy
	case unreachable:
		remedy = "check the URL, and that the server runs and its pg_hba.conf lets the user in"
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, remedy)
}
