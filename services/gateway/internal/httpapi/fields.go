package httpapi

import (
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
)

// fields converts the text fields of a request, and keeps the first fault.
type fields struct {
	err error
	// textBytes is the length of all the base64 so far.
	textBytes int
}

func (f *fields) require(name string, present bool) {
	if !present && f.err == nil {
		f.err = core.MissingField(name)
	}
}

func (f *fields) name(name, value string) string {
	f.require(name, value != "")
	return value
}

func (f *fields) number(name string, value *uint64) uint64 {
	f.require(name, value != nil)
	if value == nil {
		return 0
	}
	return *value
}

func (f *fields) id(name, text string) uuid.UUID {
	id, err := uuid.Parse(f.name(name, text))
	if err != nil && f.err == nil {
		f.err = api.Errorf(api.InvalidRequest, "%s is %.64q, which is not a UUID", name, text).
			WithRemedy("send one such as %s", uuid.NewString())
	}
	return id
}

func (f *fields) bytes(name, text string) []byte {
	f.textBytes += len(text)
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil && f.err == nil {
		f.err = api.Errorf(api.InvalidRequest, "%.100s is not valid base64: %v", name, err).
			WithRemedy("use the standard alphabet, with padding")
	}
	return decoded
}

// queryBytes is nil if the parameter is absent. A "+" that was not escaped arrives as a space.
func (f *fields) queryBytes(query url.Values, name string) []byte {
	if !query.Has(name) {
		return nil
	}
	return append([]byte{}, f.bytes(name, strings.ReplaceAll(query.Get(name), " ", "+"))...)
}

func (f *fields) queryTime(query url.Values, name string) *api.Nanos {
	if !query.Has(name) {
		return nil
	}
	at := new(api.Nanos)
	if err := at.UnmarshalJSON([]byte(query.Get(name))); err != nil && f.err == nil {
		f.err = api.Errorf(api.InvalidRequest, "%s: %v", name, err).WithRemedy("give nanoseconds since 1970")
	}
	return at
}
