package capture

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Target is a table, as SQL names it, and its Feed.
type Target struct{ Table, Feed string }

var (
	// targetPattern is [schema.]table[=feed].
	targetPattern = regexp.MustCompile(`^((?:(?:"[^"]*")+\.|[^".=]+\.)?((?:"[^"]*")+|[^".=]+))(?:=(.+))?$`)
	notInAName    = regexp.MustCompile(`[^a-z0-9_]+`)
	notASCII      = regexp.MustCompile(`[^[:ascii:]]`)
)

// Targets reads arguments such as public.orders and sales."Order Lines"=lines.
func Targets(domain string, args []string) (targets []Target, _ error) {
	tableOf := map[string]string{}
	for _, arg := range args {
		parts := targetPattern.FindStringSubmatch(arg)
		if parts == nil || strings.Contains(arg, "://") {
			return nil, errors.New(`a --table is not of the form orders, public.orders or 'sales."Order Lines"=lines'`)
		}
		table, name := parts[1], parts[3]
		if name == "" && !notASCII.MatchString(parts[2]) {
			name = strings.Trim(notInAName.ReplaceAllString(strings.ToLower(parts[2]), "_"), "_")
		}
		feed := domain + "." + strings.TrimPrefix(name, domain+".")
		if api.CheckName(feed) != nil {
			return nil, fmt.Errorf("%s needs a name for its Feed, of lowercase letters, digits and _; "+
				"give one, as in --table '%[1]s=orders'", table)
		}
		if other, taken := tableOf[feed]; taken {
			return nil, fmt.Errorf("%s and %s would share the Feed %s; name another, as in --table '%[2]s=other'",
				other, table, feed)
		}
		tableOf[feed] = table
		targets = append(targets, Target{Table: table, Feed: feed})
	}
	return targets, nil
}

// SlotName is that of a source's replication slot, and of its publication.
func SlotName(source string) (string, error) {
	const prefix, maxBytes = "whitewater_", 63
	if api.CheckName(source) != nil || len(prefix+source) > maxBytes {
		return "", fmt.Errorf("%q cannot name a source; give a --name of up to %d lowercase letters, digits and _",
			source, maxBytes-len(prefix))
	}
	return prefix + notInAName.ReplaceAllString(source, "_"), nil
}
