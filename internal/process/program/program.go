// Package program is the main function that every Whitewater command shares.
package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"
)

// Main runs a command with a context that the first interrupt ends, and exits. A
// second interrupt kills the process.
func Main(root *cobra.Command) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(Run(ctx, root))
}

var digitAsFlag = regexp.MustCompile(`^unknown shorthand flag: '[0-9.]'`)

// Run runs a command, reports its error, and returns the exit status.
func Run(ctx context.Context, root *cobra.Command) int {
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if digitAsFlag.MatchString(err.Error()) {
			return fmt.Errorf("%w; to give a negative number, put all flags first and then --, as in -- -4.5", err)
		}
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[Exit](err); ok {
		return int(status)
	}
	if err != nil {
		root.PrintErrf("%s: %s\n", root.Name(), Printable(err.Error()))
		return 1
	}
	return 0
}

// Exit is the error of a command that has said all there is to say, and ends with that status.
type Exit int

func (e Exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// ErrInterrupted is the error of an Interruptible whose context ended first.
var ErrInterrupted = errors.New("interrupted")

// Interruptible runs something that heeds no context, such as a read of standard
// input. If ctx ends first it is left running, so the program should then end.
func Interruptible[T any](ctx context.Context, run func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = run()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ErrInterrupted
	}
}

// IsTerminalControl reports whether a terminal would act on a character instead of showing it.
func IsTerminalControl(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// Printable keeps text that may come from users from controlling a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if IsTerminalControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
