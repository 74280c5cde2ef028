package diagnose

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxListed names are spelled out in a sentence.
const maxListed = 4

func plural[N int | uint64](n N, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

func count[N int | uint64](n N, one, many string) string {
	return humanize.Comma(int64(n)) + " " + plural(n, one, many)
}

// list gives "a, b and c", or "a, b, c, d and 7 more".
func list(names []string) string {
	last := len(names) - 1
	switch {
	case last < 1:
		return strings.Join(names, "")
	case len(names) > maxListed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// duration gives d in its one most fitting unit.
func duration(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", max(d, 0).Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

// sentence turns a reason that some service gave into a sentence.
func sentence(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + strings.TrimSuffix(text[size:], ".") + "."
}

var nouns = map[api.Kind]string{
	api.KindReader: "Reader", api.KindSubscription: "Subscription",
	api.KindStateStore: "StateStore", api.KindIndex: "Index",
}
