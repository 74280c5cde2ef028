package api

import "regexp"

// namePart has no "--", which would let a comment in WCL pass for the rest of a name.
const namePart = `[a-z]((-|_*)[a-z0-9])*`

var namePattern = regexp.MustCompile(`^` + namePart + `(\.` + namePart + `)*$`)

// CheckName refuses what cannot name a resource, a Role or an API key.
func CheckName(name string) error {
	if len(name) > MaxNameBytes || !namePattern.MatchString(name) {
		return Errorf(InvalidName, "invalid name: %.80q", name).
			WithRemedy("use up to %d lowercase letters and digits, in dotted parts that each begin with a letter, "+
				"and may have _ or - inside, such as shop.order_lines", MaxNameBytes)
	}
	return nil
}

// Disallow is the protocol's refusal of a bad value, or of what a safety rule forbids.
func Disallow(format string, args ...any) *Error {
	return Errorf(NotAllowed, format, args...).WithContext("operation is not allowed")
}
