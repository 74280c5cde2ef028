package reconcile

import (
	"fmt"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// takesRights reports whether some key may be able to do less after the command than before.
func takesRights(command api.Command) bool {
	switch c := command.(type) {
	case api.RevokeKey, api.SetOwner, api.DefinePipe: // a Pipe brings denials to its output
		return true
	case api.RevokeAccess:
		return c.Effect != api.Deny
	case api.GrantAccess:
		return c.Effect == api.Deny
	case api.Drop:
		return c.Kind == api.KindRole
	case api.Rename:
		return c.Kind != api.KindRole // grants go by name
	}
	return false
}

// namingUnheard adds to a result the gateways that have not confirmed its change.
func namingUnheard(result api.Result, gateways []string) api.Result {
	if len(gateways) > 0 {
		result.Unheard = gateways
		result.Message += fmt.Sprintf("; these gateways have not heard of it yet: %.1000s. %s",
			strings.Join(gateways, ", "), api.UnheardAdvice)
	}
	return result
}
