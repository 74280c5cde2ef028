package api

import "regexp"

var namePattern = regexp.MustCompile(`^[a-z][a-z0-9]*(\.[a-z][a-z0-9]*)*$`)

// CheckName refuses what cannot name a resource, a Role or an API key.
func CheckName(name string) error {
	if len(name) > MaxNameBytes || !namePattern.MatchString(name) {
		return Errorf(InvalidName, "invalid name: %.80q", name).
			WithRemedy("use up to %d lowercase letters and digits, in dotted parts that each begin with a letter, "+
				"such as shop.orders", MaxNameBytes)
	}
	return nil
}

// Disallow is the protocol's refusal of a bad value, or of what a safety rule forbids.
func Disallow(format string, args ...any) *Error {
	return Errorf(NotAllowed, format, args...).WithContext("operation is not allowed")
}
