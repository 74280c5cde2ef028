package program

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/whitewater-go/whitewater/internal/value/units"
)

// Respell has a flag take what translate does, which gives the text that the flag's own type reads.
func Respell(flag *pflag.Flag, translate func(string) (string, error)) {
	flag.Value = respelled{flag.Value, translate}
}

type respelled struct {
	pflag.Value
	translate func(string) (string, error)
}

func (r respelled) Set(text string) error {
	text, err := r.translate(text)
	if err != nil {
		return err
	}
	return r.Value.Set(text)
}

// SpellDurations has every duration flag of a command, and of those below it, read as WCL reads one.
func SpellDurations(cmd *cobra.Command) {
	respell := func(flag *pflag.Flag) {
		if flag.Value.Type() == "duration" {
			Respell(flag, func(text string) (string, error) {
				d, err := units.ParseDuration(text)
				return d.String(), err
			})
		}
	}
	cmd.Flags().VisitAll(respell)
	cmd.PersistentFlags().VisitAll(respell)
	for _, child := range cmd.Commands() {
		SpellDurations(child)
	}
}
