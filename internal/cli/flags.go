package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/internal/value/units"
)

// mayBeEmpty are the flags for which empty text is a value like any other.
var mayBeEmpty = []string{"payload", "payload-base64", "from", "to", "match", "null", "ca-file"}

// refuseEmpty catches a shell variable that was never set. Taking the flag as not given would reach
// another Riverbed, act on everything, or write the same thing twice.
func refuseEmpty(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		empty := flag.Value.String() == ""
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			empty = strings.TrimSpace(strings.Join(list.GetSlice(), "")) == ""
		}
		if empty && err == nil && !slices.Contains(mayBeEmpty, flag.Name) {
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name)
		}
	})
	return err
}

// spellTimes has a command's flags for nanoseconds since 1970 read as WCL reads a time.
func spellTimes(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if strings.HasSuffix(flag.Name, "-time-ns") {
			program.Respell(flag, func(text string) (string, error) {
				nanos, err := units.ParseNanos(text)
				return strconv.FormatInt(int64(nanos), 10), err
			})
		}
	})
}

// asMillis gives a duration as its milliseconds, and leaves a plain number as it is.
func asMillis(text string) (string, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(n, 10), nil
	}
	d, err := units.ParseDuration(text)
	return strconv.FormatInt(d.Milliseconds(), 10), err
}

// parseSince reads how long ago something was, or when.
func parseSince(text string, now time.Time) (time.Time, error) {
	if !strings.Contains(text, "-") {
		ago, err := units.ParsePositiveDuration(text)
		return now.Add(-ago), flagError("since", err)
	}
	t, err := scalar.ParseTime(text, nil)
	return t, flagError("since", err)
}

// parseSize leaves the size as it is if the flag was not given.
func parseSize(flag, text string, size *uint64) (err error) {
	if text != "" {
		*size, err = units.ParseSize(text)
	}
	return flagError(flag, err)
}

func flagError(flag string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--%s: %w", flag, err)
}
