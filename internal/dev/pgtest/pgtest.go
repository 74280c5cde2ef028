// Package pgtest runs a PostgreSQL server of a test's own, on a free loopback port.
package pgtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

const startTimeout = time.Minute

// Server is a PostgreSQL server in UTF-8 and UTC, with the C locale. It trusts every connection but those of
// members of a role named "with_password", and does not sync its disk.
type Server struct {
	// URL reaches the database "postgres" as the superuser of that name.
	URL string

	t        testing.TB
	programs string
	dir      string
	owner    *syscall.SysProcAttr
	options  []string
	cmd      *exec.Cmd
}

// Start runs a server until the test ends, or skips the test if PostgreSQL is not installed.
// A setting is one such as "wal_level=logical".
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	programs := findPrograms()
	if programs == "" {
		t.Skip("PostgreSQL is in neither /usr/lib/postgresql nor PATH; install Debian's postgresql to run this test")
	}
	// Another user could not reach a directory of t.TempDir's.
	dir, err := os.MkdirTemp("", "pgtest")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	owner, err := ownerOf(dir)
	require.NoError(t, err)
	port, hold, err := proctest.ReserveBlock()
	require.NoError(t, err)
	t.Cleanup(func() { _ = hold.Close() })

	s := &Server{t: t, programs: programs, dir: dir, owner: owner}
	s.URL = fmt.Sprintf("postgres://postgres@%s/postgres?sslmode=disable", net.JoinHostPort(host, fmt.Sprint(port)))
	defaults := []string{
		"listen_addresses=" + host, fmt.Sprint("port=", port), "unix_socket_directories=",
		"fsync=off", "shared_buffers=32MB", "timezone=UTC",
	}
	for _, setting := range append(defaults, settings...) {
		s.options = append(s.options, "-c", setting)
	}
	s.initialize()
	t.Cleanup(s.Crash)
	s.Restart()
	return s
}

const host = "127.0.0.1"

// findPrograms gives the directory of the newest of Debian's servers, or else of the one in PATH.
func findPrograms() string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/[1-9][0-9]/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	if found, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(found)
	}
	return ""
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, program), append([]string{"-D", "data"}, args...)...)
	cmd.Dir = s.dir
	cmd.SysProcAttr = s.owner
	return cmd
}

func (s *Server) initialize() {
	output, err := s.command("initdb", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	const access = "host all postgres all trust\nhost all +with_password all scram-sha-256\nhost all all all trust\n"
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "data", "pg_hba.conf"), []byte(access), 0o600))
}

// Crash ends the server without a checkpoint, if it is running.
func (s *Server) Crash() {
	if s.cmd != nil {
		_ = s.cmd.Process.Signal(syscall.SIGQUIT) // which it passes on to its children
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

// Restart crashes the server, starts it on the same data and port, and waits until it serves.
func (s *Server) Restart() {
	s.t.Helper()
	s.Crash()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	require.NoError(s.t, err)
	defer log.Close()
	cmd := s.command("postgres", s.options...)
	cmd.Stderr = log
	require.NoError(s.t, cmd.Start())
	s.cmd = cmd

	ctx, cancel := context.WithTimeout(s.t.Context(), startTimeout)
	defer cancel()
	err = proctest.Until(ctx, func() error {
		conn, err := pgx.Connect(ctx, s.URL)
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
	logged, _ := os.ReadFile(log.Name())
	require.NoError(s.t, err, "%s", logged)
}

// Connect opens a connection as the superuser, which is closed when t ends.
func (s *Server) Connect(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.URL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}
