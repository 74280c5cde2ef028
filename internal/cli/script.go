package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// maxScriptBytes is what a gateway takes in one request.
const maxScriptBytes = 4 << 20

// addScriptFlags has the root command run WCL.
func addScriptFlags(root *cobra.Command, g *globals) {
	var script, file string
	root.Flags().StringVarP(&script, "execute", "e", "", "run WCL statements")
	root.Flags().StringVarP(&file, "file", "f", "", "run the WCL in a file, or in standard input if that is -")
	root.MarkFlagsMutuallyExclusive("execute", "file")
	root.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) (err error) {
		if file != "" {
			if script, err = readScript(cmd, file); err != nil {
				return err
			}
		} else if !cmd.Flag("execute").Changed {
			return cmd.Help()
		}
		execution, err := c.Execute(cmd.Context(), script)
		if err != nil {
			return err
		}
		if g.json {
			return printIndented(cmd.OutOrStdout(), execution)
		}
		return printExecution(cmd.OutOrStdout(), execution)
	})
}

func readScript(cmd *cobra.Command, path string) (string, error) {
	in := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		in = file
	}
	script, err := io.ReadAll(io.LimitReader(asText(in), maxScriptBytes+1))
	if len(script) > maxScriptBytes {
		return "", fmt.Errorf("%s is longer than %d bytes; split it into several scripts", path, maxScriptBytes)
	}
	return string(script), err
}

func printExecution(w io.Writer, execution api.Execution) error {
	for _, result := range execution.Results {
		_, _ = fmt.Fprintf(w, "%s: %s\n", result.Statement, program.Printable(result.Message))
		if len(result.Data) > 0 && string(result.Data) != "null" {
			if err := printIndented(w, result.Data); err != nil {
				return err
			}
		}
	}
	_, err := fmt.Fprintf(w, "revision: %d (%s)\n", execution.Revision, execution.Authority)
	if execution.Warning != "" {
		_, err = fmt.Fprintf(w, "warning: %s\n", program.Printable(execution.Warning))
	}
	return err
}
