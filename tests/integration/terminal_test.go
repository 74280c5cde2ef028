//go:build linux

package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var buildWwctl = sync.OnceValue(func() error { return proctest.Build(scratch, "wwctl") })

// terminal is a real wwctl on a pseudo-terminal.
type terminal struct {
	t       *testing.T
	process *exec.Cmd
	tty     *os.File
	// shown is all that wwctl has printed, and unread the part after the last match.
	shown, unread string
}

func (tc testCluster) onTerminal(t *testing.T, configDir string, args ...string) *terminal {
	t.Helper()
	require.NoError(t, buildWwctl())
	process := exec.CommandContext(t.Context(), proctest.Binary(scratch, "wwctl"), args...)
	process.Env = []string{
		"TERM=xterm",
		"WHITEWATER_CONFIG_DIR=" + configDir,
		"WHITEWATER_ENDPOINTS=" + strings.Join(tc.endpoints, ","),
	}
	tty, err := pty.StartWithSize(process, &pty.Winsize{Rows: 50, Cols: 200})
	require.NoError(t, err)
	watchdog := time.AfterFunc(longWait, func() { _ = process.Process.Kill() })
	t.Cleanup(func() { watchdog.Stop(); _ = tty.Close(); _ = process.Wait() })
	return &terminal{t: t, process: process, tty: tty}
}

// expect waits for each text in turn.
func (s *terminal) expect(texts ...string) {
	s.t.Helper()
	buffer := make([]byte, 4096)
	for _, text := range texts {
		for !strings.Contains(s.unread, text) {
			n, err := s.tty.Read(buffer)
			require.NoError(s.t, err, "waiting for %q after %q", text, s.unread)
			s.shown += string(buffer[:n])
			s.unread += string(buffer[:n])
		}
		_, s.unread, _ = strings.Cut(s.unread, text)
	}
}

func (s *terminal) press(keys string, expected ...string) {
	s.t.Helper()
	_, err := s.tty.WriteString(keys)
	require.NoError(s.t, err)
	s.expect(expected...)
}

const shellPrompt, ctrlC, up = "whitewater> ", "\x03", "\x1b[A"

func TestTheShellCompletesRemembersAndOutlivesMistakes(t *testing.T) {
	tc := oneRange(t)
	dir := t.TempDir()
	feed := tc.newFeed(t)
	s := tc.onTerminal(t, dir)
	s.expect(shellPrompt)
	s.press("desc\tfe\t\r", "describe feed ", "...> ")
	s.press(strings.TrimSuffix(feed, "ents")+"\t;\r", "DESCRIBE: Feed "+feed, "feed_id", shellPrompt)
	s.press("SHOW NONSENSE;\r", "error: ", shellPrompt)
	s.press("DROP FEED\r", "...> ")
	s.press(feed, feed)
	s.press(ctrlC, "^C", shellPrompt)
	s.press("\\q\r")
	require.NoError(t, s.process.Wait())

	history, err := os.ReadFile(filepath.Join(dir, "history"))
	require.NoError(t, err)
	require.Equal(t, "describe feed "+feed+";\nSHOW NONSENSE;\n", string(history))
	s = tc.onTerminal(t, dir, "--json")
	s.expect(shellPrompt)
	s.press(up+up+"\r", `"name": "`+feed+`"`)
}

func TestFollowingOnATerminalShowsPayloadsAsText(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "first"))
	s := tc.onTerminal(t, t.TempDir(), "read", "--feed", feed, "--follow")
	s.expect("  k  first")
	tc.put(t, feed, content("\x1b]0;title\a", "\x1b[2Jtwo\nlines"))
	tc.put(t, feed, api.Content{Key: []byte("k"), Payload: []byte{0x9b}})
	s.expect(`two\nlines`, "base64:mw==")
	require.NotContains(t, s.shown, "\x1b")
	s.press(ctrlC)
	require.NoError(t, s.process.Wait())
}

func TestAKeyIsAskedForWithoutBeingShown(t *testing.T) {
	tc := oneRange(t)
	dir := t.TempDir()
	secret := fmt.Sprint("typed-secret-", names.Add(1))
	s := tc.onTerminal(t, dir, "context", "set", "prod", "--endpoint", tc.endpoints[0], "--ask-key")
	s.expect("API key: ")
	eventually(t, s.echoIsOff)
	s.press(secret+"\r", "saved")
	require.NotContains(t, s.shown, secret)
	saved, err := os.ReadFile(filepath.Join(dir, "contexts.json"))
	require.NoError(t, err)
	require.Contains(t, string(saved), secret)
}

// echoIsOff looks at the terminal's settings, which change just after the prompt is printed.
func (s *terminal) echoIsOff() error {
	settings, err := unix.IoctlGetTermios(int(s.tty.Fd()), unix.TCGETS)
	if err == nil && settings.Lflag&unix.ECHO != 0 {
		err = errors.New("the terminal still echoes")
	}
	return err
}
