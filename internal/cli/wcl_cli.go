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
		options["-"+strings.ReplaceAll(flag.Name, "-", "")] = flag
		options["--"+flag.Name] = flag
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
		respelled = append(respelled, "--endpoint", args[0])
		args = args[1:]
	}
	isValue := false
	for _, arg := range args {
		flag, known := options[strings.ToLower(arg)]
		isOption := known && !isValue
		if isOption {
			arg = "--" + flag.Name
		}
		respelled = append(respelled, arg)
		isValue = isOption && flag.NoOptDefVal == "" // said of the next argument
	}
	root.SetArgs(respelled)
	return root
}
