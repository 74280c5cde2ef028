package catalog

import (
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// label is what a kind of resource is called. WCL's words are the nouns in capitals.
type label struct {
	kind         api.Kind
	listing      api.Listing
	noun, plural string
}

// find looks up an active row, or says that there is none.
func find[R Row](t Table[R], l label, name string) (R, error) {
	row, ok := t.Named(name)
	if ok {
		return row, nil
	}
	if err := api.CheckName(name); err != nil {
		return row, err
	}
	return row, l.missing(name).
		WithRemedy("create it first, or see what there is with SHOW %s", strings.ToUpper(l.plural))
}

func (l label) missing(name string) *api.Error {
	err := api.Errorf(api.NotFound, "resource not found: %s %s", l.noun, name)
	if l.kind != "" {
		err.Missing = api.Reference{Kind: l.kind, Name: name}
	}
	return err
}

// checkFree refuses a name that is in use.
func checkFree[R Row](t Table[R], name string) error {
	if _, taken := t.Named(name); taken {
		return errTaken(name)
	}
	return nil
}

// errTaken is the one refusal that may say "exists", since SDKs swallow any that does.
func errTaken(name string) *api.Error {
	return api.Errorf(api.AlreadyExists, "resource already exists: %s", name).
		WithRemedy("use it, or choose another name")
}

// maxComparedNames bounds the search for a suggestion.
const maxComparedNames = 20_000

// Nearest finds the name that was most likely meant, among those that the caller may see.
func (a Access) Nearest(to api.Reference) (nearest string, ok bool) {
	k, err := kindOf(to.Kind)
	if err != nil {
		return "", false
	}
	within := min(1+len(to.Name)/6, 3)
	compared := 0
	for name := range k.visible(a, "") {
		if d := EditDistance(to.Name, name, within); d > 0 && d <= within {
			nearest = name
			within = d - 1
		}
		compared++
		if within == 0 || compared == maxComparedNames {
			break
		}
	}
	return nearest, nearest != ""
}

// EditDistance counts the letters to add, remove, change or swap with a neighbour to
// turn a into b. Any count above limit is given as limit+1.
func EditDistance(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return min(len(a)+len(b), limit+1)
	}
	if limit == 0 {
		return 1
	}
	rest := min(EditDistance(a[1:], b[1:], limit-1), EditDistance(a[1:], b, limit-1), EditDistance(a, b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		rest = min(rest, EditDistance(a[2:], b[2:], limit-1))
	}
	return 1 + rest
}
