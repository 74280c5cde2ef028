package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

const variablePrefix = "WHITEWATER_"

func variable(words ...string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(strings.Join(words, "_"), "-", "_"))
}

// variables lists those that set a command's flag, the strongest first. The one
// with the command's name in it lets several commands share an environment. A flag
// that no service has gets only that one: WHITEWATER_PORT, for one, is what
// Kubernetes makes of a Service named whitewater.
func variables(cmd *cobra.Command, flag string) (names []string) {
	if flag == "help" || flag == "confirm" || flag == "empty" {
		return nil
	}
	for cmd.HasParent() && cmd.Parent().HasParent() {
		cmd = cmd.Parent()
	}
	names = []string{variable(cmd.Name(), flag)}
	hasFlag := func(service *cobra.Command) bool { return service.Flag(flag) != nil }
	if slices.ContainsFunc(services(cmd.Root()), hasFlag) {
		names = append(names, variable(flag))
	}
	if flag == "admin-api-key" {
		names = append(names, "FINNSTREAM_ADMIN_API_KEY") // its older name
	}
	return names
}

// flagsFromEnv gives each flag that was left out the value of its variable.
func flagsFromEnv(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		source := "--" + flag.Name
		names := variables(cmd, flag.Name)
		at := slices.IndexFunc(names, func(name string) bool { return os.Getenv(name) != "" })
		if at >= 0 && !flag.Changed {
			source = names[at]
			// An env file saved on Windows leaves a carriage return on each value.
			if cmd.Flags().Set(flag.Name, strings.TrimSpace(os.Getenv(source))) != nil {
				err = errors.Join(err, fmt.Errorf("%s must be %s: %s", source, kindOf(flag), flag.Usage))
			}
		}
		if _, numeric := kinds[flag.Value.Type()]; numeric && strings.HasPrefix(flag.Value.String(), "-") {
			err = errors.Join(err, fmt.Errorf("%s cannot be negative: %s", source, flag.Usage))
		}
	})
	return err
}

var kinds = map[string]string{
	"bool": "true or false", "duration": "a duration with its unit, not below zero, such as 90s or 7d",
	"float64": "a number",
	"int":     "a whole number", "int64": "a whole number", "uint64": "a whole number",
}

func kindOf(flag *pflag.Flag) string { return cmp.Or(kinds[flag.Value.Type()], "a list with commas") }

// serviceLink matches what Kubernetes adds for each Service in the namespace.
var serviceLink = regexp.MustCompile(`_(SERVICE_HOST|PORT)($|_)`)

// checkSpelling refuses a variable that is almost one of a service's own. Other
// unknown ones may be a client's, or a later release's.
func checkSpelling(cmd *cobra.Command) (err error) {
	var known []string
	for _, other := range cmd.Root().Commands() {
		known = append(known, allVariables(other)...)
	}
	own := allVariables(cmd)
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, variablePrefix) || slices.Contains(known, name) || serviceLink.MatchString(name) {
			continue
		}
		const maxTypos = 2
		similar := func(meant string) bool { return catalog.EditDistance(name, meant, maxTypos) <= maxTypos }
		if at := slices.IndexFunc(own, similar); at >= 0 {
			err = errors.Join(err, fmt.Errorf("%s is not a setting; did you mean %s?", name, own[at]))
		}
	}
	return err
}

func allVariables(cmd *cobra.Command) (names []string) {
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { names = append(names, variables(cmd, flag.Name)...) })
	}
	return names
}
