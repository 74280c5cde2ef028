package postgres

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const plugin = "pgoutput"

// silenceLimit is how long a server may leave the stream's pings unanswered. One that is decoding a large
// transaction answers only at half its wal_sender_timeout.
const silenceLimit = 5 * time.Minute

// stream is the replication connection. One goroutine reads it, and another reports on it, so that the server goes
// on hearing from a source that is busy or kept waiting.
type stream struct {
	conn      *pgconn.PgConn
	confirmed atomic.Uint64
	stop      context.CancelFunc
	reporting sync.WaitGroup
}

// remake gives a source a new slot, and says where that begins.
func (s *stream) remake(ctx context.Context, slot string) (pglogrepl.LSN, error) {
	err := pglogrepl.DropReplicationSlot(ctx, s.conn, slot, pglogrepl.DropReplicationSlotOptions{})
	if err != nil && codeOf(err) != noSuchObject {
		return 0, err
	}
	options := pglogrepl.CreateReplicationSlotOptions{SnapshotAction: "NOEXPORT_SNAPSHOT"}
	made, err := pglogrepl.CreateReplicationSlot(ctx, s.conn, slot, plugin, options)
	if err != nil {
		return 0, err
	}
	return pglogrepl.ParseLSN(made.ConsistentPoint)
}

// start asks for the transactions that commit at a position or later. The end of ctx breaks the stream.
func (s *stream) start(ctx context.Context, slot string, from pglogrepl.LSN, reportEvery time.Duration) error {
	options := pglogrepl.StartReplicationOptions{
		PluginArgs: []string{"proto_version '1'", fmt.Sprintf("publication_names '%s'", slot)},
	}
	if err := pglogrepl.StartReplication(ctx, s.conn, slot, from, options); err != nil {
		return err
	}
	s.confirm(from)
	ctx, s.stop = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = s.conn.Conn().Close() })
	s.reporting.Go(func() { s.report(ctx, reportEvery) })
	return nil
}

// confirm lets the server forget what committed before a position.
func (s *stream) confirm(position pglogrepl.LSN) { s.confirmed.Store(uint64(position)) }

// report asks for an answer each time, so the reader needs no timer of its own.
func (s *stream) report(ctx context.Context, every time.Duration) {
	for ticks := time.Tick(every); ; {
		confirmed := pglogrepl.LSN(s.confirmed.Load())
		status := pglogrepl.StandbyStatusUpdate{WALWritePosition: confirmed, ReplyRequested: true}
		if pglogrepl.SendStandbyStatusUpdate(ctx, s.conn, status) != nil {
			return // the reader will find the connection broken
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// event is a message of pgoutput or, if that is nil, word of how far the server has read its log.
type event struct {
	message pglogrepl.Message
	bytes   int
	read    pglogrepl.LSN
}

func (s *stream) next() (event, error) {
	_ = s.conn.Conn().SetReadDeadline(time.Now().Add(silenceLimit)) // a closed connection fails the read too
	for {
		// PgConn's own ReceiveMessage writes when it fails, which only the reporter may.
		received, err := s.conn.Frontend().Receive()
		if err != nil {
			return event{}, fmt.Errorf("reading from PostgreSQL: %w", err)
		}
		switch m := received.(type) {
		case *pgproto3.CopyData:
			return parseEvent(m.Data)
		case *pgproto3.ErrorResponse:
			return event{}, pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return event{}, fmt.Errorf("PostgreSQL ended the stream: %w", io.EOF)
		}
	}
}

func parseEvent(data []byte) (event, error) {
	if data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		return event{read: keepalive.ServerWALEnd}, err
	}
	logged, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return event{}, err
	}
	message, err := pglogrepl.Parse(logged.WALData)
	return event{message: message, bytes: len(data)}, err
}

// drained reports whether the next event may be a long time coming.
func (s *stream) drained() bool { return s.conn.Frontend().ReadBufferLen() == 0 }

func (s *stream) close() {
	if s.stop != nil {
		s.stop()
		s.reporting.Wait()
	}
	hangUp(s.conn)
}
