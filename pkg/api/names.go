package api

import "regexp"

// namePart has no "--", which would let a comment in WCL pass for the rest of a name.
const namePart = `[a-z]((-|_*)[a-z0-9])*`

// maxInnerNameBytes bounds the name of a column or of a named key.
const maxInnerNameBytes = 64

var (
	namePattern     = regexp.MustCompile(`^` + namePart + `(\.` + namePart + `)*$`)
	columnPattern   = regexp.MustCompile(`^[A-Za-z_](-?[A-Za-z0-9_])*$`)
	namedKeyPattern = regexp.MustCompile(`^[a-z](-?[a-z0-9_])*$`)
)

// CheckName refuses what cannot name a resource, a Role or an API key.
func CheckName(name string) error {
	if len(name) > MaxNameBytes || !namePattern.MatchString(name) {
		return Errorf(InvalidName, "invalid name: %.80q", name).
			WithRemedy("use up to %d lowercase letters and digits, in dotted parts that each begin with a letter, "+
				"and may have _ or - inside, such as shop.order_lines", MaxNameBytes)
	}
	return nil
}

// CheckColumnName refuses what cannot name a column of a StateStore, or of a Pipe's table.
func CheckColumnName(name string) error {
	if len(name) > maxInnerNameBytes || !columnPattern.MatchString(name) {
		return Errorf(InvalidRequest, "%.80q cannot name a column", name).
			WithRemedy("use up to %d letters, digits and underscores, with no digit first, and - only inside",
				maxInnerNameBytes)
	}
	return nil
}

func checkKeyName(name string) error {
	if len(name) > maxInnerNameBytes || !namedKeyPattern.MatchString(name) {
		return Disallow("%.80q cannot name a key", name).
			WithRemedy("use up to %d lowercase letters, digits and underscores, with a letter first, and - only inside",
				maxInnerNameBytes)
	}
	return nil
}

// Disallow is the protocol's refusal of a bad value, or of what a safety rule forbids.
func Disallow(format string, args ...any) *Error {
	return Errorf(NotAllowed, format, args...).WithContext("operation is not allowed")
}
