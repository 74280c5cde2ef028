package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/configuration.md")

const (
	manualPath = "../../docs/configuration.md"
	tablesMark = "<!-- `make docs` writes the rest from the code. -->\n"
)

func TestTheManualListsEverySetting(t *testing.T) {
	page, err := os.ReadFile(manualPath)
	require.NoError(t, err)
	prose, listed, found := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), tablesMark)
	require.True(t, found)
	if *update {
		listed = tables()
		require.NoError(t, os.WriteFile(manualPath, []byte(prose+tablesMark+listed), 0o600))
	}
	require.Equal(t, tables(), listed, "run `make docs`")
}

func flagsOf(cmd *cobra.Command) (flags []*pflag.Flag) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag) })
	return flags
}

func tables() string {
	root := rootCommand()
	bare := serviceCommand(&cobra.Command{}, nil)
	text := table("Every service", services(root)[0], append(flagsOf(bare), flagsOf(root)...))
	for _, cmd := range services(root) {
		own := slices.DeleteFunc(flagsOf(cmd), func(flag *pflag.Flag) bool { return bare.Flag(flag.Name) != nil })
		text += table("`whitewater "+cmd.Name()+"`", cmd, own)
	}
	for _, tool := range root.Commands() {
		for _, cmd := range append([]*cobra.Command{tool}, tool.Commands()...) {
			if tool.GroupID != servicesGroup {
				text += table("`"+cmd.CommandPath()+"`", cmd, flagsOf(cmd))
			}
		}
	}
	return text
}

func table(title string, cmd *cobra.Command, flags []*pflag.Flag) (text string) {
	for _, flag := range flags {
		var name, preset string
		if names := variables(cmd, flag.Name); len(names) > 0 {
			name = "`" + names[min(1, len(names)-1)] + "`"
		}
		if flag.DefValue != "" && flag.DefValue != "[]" {
			preset = "`" + flag.DefValue + "`"
		}
		text += fmt.Sprintf("| `--%s` | %s | %s | %s |\n", flag.Name, name, preset, flag.Usage)
	}
	if text == "" {
		return ""
	}
	return "\n## " + title + "\n\n| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n" + text
}
