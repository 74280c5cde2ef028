// Package shell is the WCL shell of wwctl and wcl-cli.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// maxInputBytes bounds what is gathered before a semicolon. All of it is looked
// through again at each line.
const maxInputBytes = 64 << 10

// Shell gathers lines into statements, and runs them. It is for one goroutine.
type Shell struct {
	Client *client.Client
	// Execute runs WCL and prints its results.
	Execute func(ctx context.Context, script string, asJSON bool) error
	JSON    bool
	// Out is for what was asked for, and Remarks for the rest.
	Out, Remarks io.Writer

	// pending is the lines of an unfinished statement.
	pending string
	// remember, if set, is given each whole input.
	remember func(input string)
}

var (
	errQuit    = errors.New("quit")
	errTooLong = fmt.Errorf(
		"the statement is longer than %d bytes; look for an unclosed quote, or run it with -f", maxInputBytes)
)

// Pipe runs input that no person is typing. It stops at the first failure, and
// needs no semicolon after the last statement.
func (s *Shell) Pipe(ctx context.Context, in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxInputBytes)
	began := 0 // the line on which the present statement did
	var err error
	for number := 1; err == nil && lines.Scan(); number++ {
		if s.pending == "" {
			began = number
		}
		err = s.take(ctx, lines.Text())
	}
	switch {
	case errors.Is(err, errQuit):
		return nil
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return errTooLong
	case err == nil && lines.Err() == nil:
		err = s.run(ctx)
	}
	if err != nil {
		return fmt.Errorf("counting from line %d of the input: %w", began, err)
	}
	return lines.Err()
}

// take handles one line.
func (s *Shell) take(ctx context.Context, line string) error {
	word := strings.TrimSpace(line)
	if command, found := s.findCommand(word); found {
		return command.run(ctx, s)
	}
	if s.pending == "" && strings.HasPrefix(word, `\`) {
		return fmt.Errorf(`there is no command %.40s; \help lists them`, word)
	}
	if len(s.pending)+len(line) > maxInputBytes {
		s.pending = ""
		return errTooLong
	}
	// \g counts only where a semicolon would: outside quotes and comments.
	before, found := strings.CutSuffix(strings.TrimRight(line, " \t"), `\g`)
	if found && !wcl.Unfinished(s.pending+before+";") {
		line = before + ";"
	}
	s.pending += line + "\n"
	if wcl.Unfinished(s.pending) {
		return nil
	}
	return s.run(ctx)
}

func (s *Shell) run(ctx context.Context) error {
	script := s.pending
	s.pending = ""
	onlyComments := !wcl.Unfinished(strings.ReplaceAll(script, ";", " "))
	if onlyComments {
		return nil
	}
	if s.remember != nil {
		s.remember(script)
	}
	return s.Execute(ctx, script, s.JSON)
}
