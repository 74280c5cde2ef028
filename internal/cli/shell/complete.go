package shell

import (
	"context"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// completionTimeout is how long Tab may hold up someone's typing.
const completionTimeout = time.Second

// Names lists the resources whose names begin with a prefix. It is for completion,
// so a Riverbed that is slow or refuses just gives fewer.
func Names(ctx context.Context, c *client.Client, listing api.Listing, prefix string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	for row, err := range client.List[api.Resource](ctx, c, listing) {
		usable := err == nil && row.Status != api.Dropped && api.CheckName(row.Name) == nil
		if usable && strings.HasPrefix(row.Name, prefix) {
			names = append(names, row.Name)
		}
	}
	return names
}

// complete gives what may replace the end of the text before the caret, and the
// part of that text which stays.
func (s *Shell) complete(ctx context.Context, before string) (head string, choices []string) {
	if strings.HasPrefix(before, `\`) {
		for _, c := range commands() {
			if strings.HasPrefix(c.names[0], before) {
				choices = append(choices, c.names[0])
			}
		}
		return "", choices
	}
	if s.pending != "" && strings.TrimSpace(before) == "" {
		return before, []string{"  "} // it is most likely pasted indentation
	}
	next := wcl.Complete(s.pending + before)
	for _, keyword := range next.Keywords {
		if next.Partial != strings.ToUpper(next.Partial) {
			keyword = strings.ToLower(keyword)
		}
		choices = append(choices, keyword+" ")
	}
	if next.Names != "" {
		choices = append(choices, Names(ctx, s.Client, next.Names, next.Partial)...)
	}
	return strings.TrimSuffix(before, next.Partial), choices
}
