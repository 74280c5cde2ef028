package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// WCLCli is wwctl under its older name, set to run the given arguments. Like the
// original it also takes options as PowerShell spells them, such as -SessionEpoch,
// and endpoints as its first argument.
func WCLCli(args []string) *cobra.Command {
	root := newRoot("wcl-cli")
	root.InitDefaultHelpFlag()
	options := map[string]*pflag.Flag{"-endpoints": root.Flag("endpoint")}
	add := func(flag *pflag.Flag) {
		options["-"+strings.ReplaceAll(flag.Name, "-", "")], options["--"+flag.Name] = flag, flag
		if flag.Shorthand != "" {
			options["-"+flag.Shorthand] = flag
		}
	}
	walk(root, func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(add)
		cmd.PersistentFlags().VisitAll(add)
	})

	respelled := []string{}
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") && strings.ContainsAny(args[0], ":.") {
		respelled, args = append(respelled, "--endpoint", args[0]), args[1:]
	}
	isValue := false
	for _, arg := range args {
		flag, isOption := options[strings.ToLower(arg)]
		if isOption = isOption && !isValue; isOption {
			arg = "--" + flag.Name
		}
		respelled, isValue = append(respelled, arg), isOption && flag.NoOptDefVal == ""
	}
	root.SetArgs(respelled)
	return root
}
