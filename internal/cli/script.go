package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/cli/shell"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// maxScriptBytes is what a gateway takes in one request.
const maxScriptBytes = 4 << 20

// addScriptFlags has the root command run WCL: a script, or else a shell.
func addScriptFlags(root *cobra.Command, g *globals) {
	var script, file, requestID string
	root.Flags().StringVarP(&script, "execute", "e", "", "run WCL statements")
	root.Flags().StringVarP(&file, "file", "f", "", "run the WCL in a file, or in standard input if that is -")
	root.Flags().StringVar(&requestID, "request-id", "", "with -e or -f: a UUID that makes the command safe to repeat")
	root.MarkFlagsMutuallyExclusive("execute", "file")
	root.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		id, err := parseRequestID(requestID)
		switch {
		case err != nil:
		case cmd.Flag("file").Changed:
			script, err = program.Interruptible(cmd.Context(), func() (string, error) { return readScript(cmd, file) })
		case cmd.Flag("execute").Changed:
		case requestID != "":
			err = errors.New("--request-id goes with -e or -f")
		default:
			return runShell(cmd, c, g.json)
		}
		if err != nil {
			return err
		}
		return execute(cmd.Context(), c, id, script, cmd.OutOrStdout(), g.json)
	})
}

// parseRequestID makes an id up if none is given.
func parseRequestID(text string) (uuid.UUID, error) {
	if text == "" {
		return uuid.New(), nil
	}
	id, err := uuid.Parse(text)
	if err != nil || id == uuid.Nil {
		return id, fmt.Errorf("--request-id %q is not a UUID; use one such as %s", text, uuid.New())
	}
	return id, nil
}

func readScript(cmd *cobra.Command, path string) (string, error) {
	in, err := openInput(cmd, path)
	if err != nil {
		return "", err
	}
	defer in.Close()
	script, err := io.ReadAll(io.LimitReader(asText(in), maxScriptBytes+1))
	if len(script) > maxScriptBytes {
		return "", fmt.Errorf("%s is longer than %d bytes; split it into several scripts", path, maxScriptBytes)
	}
	return string(script), err
}

func execute(ctx context.Context, c *client.Client, id uuid.UUID, script string, out io.Writer, asJSON bool) error {
	// JSON would carry other encodings' letters as question marks, without a word.
	for i, line := range bytes.Split([]byte(script), []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return fmt.Errorf("line %d is not UTF-8 text; save the script as UTF-8", i+1)
		}
	}
	execution, err := c.ExecuteOnce(ctx, id, script)
	inDoubt := errors.Is(err, api.Unknown)
	if errors.Is(err, context.Canceled) {
		err = program.ErrInterrupted
	}
	switch {
	case inDoubt:
		return fmt.Errorf(
			"%w\nThe outcome is unknown. To settle it, give the same script to -e or -f with --request-id %s", err, id)
	case err != nil:
		return err
	case asJSON:
		return render.JSON(out, execution)
	}
	return render.Execution(out, execution)
}

func runShell(cmd *cobra.Command, c *client.Client, asJSON bool) error {
	s := shell.Shell{Client: c, JSON: asJSON, Out: cmd.OutOrStdout(), Remarks: cmd.ErrOrStderr()}
	s.Execute = func(ctx context.Context, script string, asJSON bool) error {
		return execute(ctx, c, uuid.New(), strings.TrimRight(script, "\n"), s.Out, asJSON)
	}
	if !isTerminal(cmd.InOrStdin()) {
		_, err := program.Interruptible(cmd.Context(), func() (struct{}, error) {
			return struct{}{}, s.Pipe(cmd.Context(), asText(cmd.InOrStdin()))
		})
		return err
	}
	if !isTerminal(s.Out) {
		return errors.New("the shell needs a terminal for its output; use -e or -f to send results elsewhere")
	}
	history, err := configPath(historyFile)
	if err != nil {
		return err
	}
	// A wrong address or key is better found before anything has been typed.
	if err := c.CheckCompatible(cmd.Context()); err != nil {
		return err
	}
	if _, err := c.Run(cmd.Context(), api.Show{Kind: api.ListDomains, Limit: 1}); errors.Is(err, api.Unauthorized) {
		return err
	}
	cmd.PrintErrf("Whitewater at %s\nEnd a statement with ;  Tab completes, \\help helps and \\q quits.\n",
		strings.Join(c.Endpoints(), " "))
	return s.Interact(cmd.Context(), history)
}
