package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/peterh/liner"

	"github.com/whitewater-go/whitewater/internal/process/program"
)

const prompt, continuation = "whitewater> ", "       ...> "

// Interact runs the shell on the process's terminal until its user leaves. Ctrl-C
// ends only what is being typed or run, so ctx is not heeded.
func (s *Shell) Interact(ctx context.Context, historyPath string) error {
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM)
	defer stop()
	// Unheard, a Ctrl-C between a statement and the next prompt would kill the process.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	editor := liner.NewLiner()
	defer func() { _ = editor.Close() }()
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	editor.SetTabCompletionStyle(liner.TabPrints)
	editor.SetWordCompleter(func(line string, caret int) (string, []string, string) {
		runes := []rune(line)
		head, choices := s.complete(ctx, string(runes[:caret]))
		return head, choices, string(runes[caret:])
	})
	past := history{editor, historyPath}
	if err := past.load(); err != nil {
		s.report(fmt.Errorf("the history will not be kept: %w", err))
	}
	s.remember = past.add

	for {
		line, err := s.readLine(ctx, editor)
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			s.pending = ""
			continue
		case errors.Is(err, io.EOF) || ctx.Err() != nil:
			_, _ = fmt.Fprintln(s.Remarks)
			return nil
		case err != nil:
			return err
		}
		running, stop := signal.NotifyContext(ctx, os.Interrupt)
		err = s.take(running, line)
		stop()
		if errors.Is(err, errQuit) {
			return nil
		}
		if err != nil {
			s.report(err)
		}
	}
}

func (s *Shell) readLine(ctx context.Context, editor *liner.State) (string, error) {
	shown := prompt
	if s.pending != "" {
		shown = continuation
	}
	return program.Interruptible(ctx, func() (string, error) { return editor.Prompt(shown) })
}

func (s *Shell) report(err error) {
	_, _ = fmt.Fprintln(s.Remarks, "error:", program.Printable(err.Error()))
}
