package shell

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/wcl"
)

// command is one of the shell's own, which is never sent.
type command struct {
	names []string
	help  string
	run   func(context.Context, *Shell) error
}

func commands() []command {
	return []command{
		{[]string{`\g`}, "run what has been typed, without a semicolon", func(ctx context.Context, s *Shell) error {
			return s.run(ctx)
		}},
		{[]string{`\clear`}, "forget what has been typed, as Ctrl-C does", func(_ context.Context, s *Shell) error {
			s.pending = ""
			return nil
		}},
		{[]string{`\json`}, "switch between tables and JSON", func(_ context.Context, s *Shell) error {
			s.JSON = !s.JSON
			_, err := fmt.Fprintln(s.Remarks, "JSON output is", map[bool]string{true: "on", false: "off"}[s.JSON])
			return err
		}},
		{[]string{`\endpoints`}, "list the gateways in use", func(_ context.Context, s *Shell) error {
			_, err := fmt.Fprintln(s.Out, strings.Join(s.Client.Endpoints(), "\n"))
			return err
		}},
		{[]string{`\help`, `\h`, `\?`, "help"}, "show this", func(_ context.Context, s *Shell) error {
			return help(s.Out)
		}},
		{[]string{`\quit`, `\q`, `\exit`, "quit", "exit"}, "leave, as Ctrl-D does", quit},
	}
}

func quit(context.Context, *Shell) error { return errQuit }

// findCommand knows a bare word only between statements, since it could be a name.
func (s *Shell) findCommand(word string) (command, bool) {
	if s.pending == "" {
		word = strings.ToLower(strings.TrimSuffix(word, ";"))
	} else if !strings.HasPrefix(word, `\`) {
		return command{}, false
	}
	for _, c := range commands() {
		if slices.Contains(c.names, word) {
			return c, true
		}
	}
	return command{}, false
}

func help(w io.Writer) error {
	var text strings.Builder
	text.WriteString("  CREATE DOMAIN shop;\n  CREATE FEED shop.orders;\n  SHOW FEEDS;\n\n" +
		"A statement runs at its semicolon. Tab completes keywords and names, and Ctrl-R searches the history.\n\n")
	for _, form := range wcl.Syntax() {
		fmt.Fprintf(&text, "  %s\n", form)
	}
	text.WriteString("\n")
	for _, c := range commands() {
		fmt.Fprintf(&text, "  %-12s%s\n", c.names[0], c.help)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
