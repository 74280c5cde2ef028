package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// maxAppendBodyBytes holds the largest record in base64.
	maxAppendBodyBytes = 96 << 20
	// maxBodyBytes bounds the body of every other request.
	maxBodyBytes = 4 << 20
	// maxRowsBodyBytes holds the largest mutation of a StateStore in base64.
	maxRowsBodyBytes = 32 << 20
	// firstChunkBytes is the room first taken for a body of unknown length.
	firstChunkBytes = 32 << 10
	// maxBrackets bounds nesting for the fast decoder, which has no bound of its
	// own and would overflow the stack. A full batch has some 2,000.
	maxBrackets = 20_000
)

// body reads the request's body, after making room for it in the budget.
func (c *call) body(maxBytes int) ([]byte, error) {
	if c.ContentLength > int64(maxBytes) {
		return nil, errTooLarge(maxBytes)
	}
	in := &upload{c.Body, transfer{setDeadline: c.response.SetReadDeadline}}
	in.start()
	var body []byte
	// One spare byte lets the first pass reach the end of a body of known length.
	for room := int(c.ContentLength) + 1; len(body) <= maxBytes; room = len(body) {
		if room <= 0 {
			room = firstChunkBytes
		}
		room = min(room, maxBytes+1-len(body))
		if err := c.core.ReserveInput(c.Context(), room); err != nil {
			return nil, err
		}
		body = slices.Grow(body, room)
		n, err := readSome(in, body[len(body):len(body)+room])
		body = body[:len(body)+n]
		if errors.Is(err, io.EOF) {
			c.bodyRead = true
			in.stop()
			return body, nil
		}
		if err != nil {
			return nil, api.Errorf(api.InvalidRequest, "the request's body broke off: %v", err).
				WithRemedy("send at least %d bytes of it in each %v", transferBytes, transferTimeout)
		}
	}
	return nil, errTooLarge(maxBytes)
}

// readSome fills p, unless the reader ends or fails first. Unlike io.ReadFull it
// keeps a clean end apart from a broken one.
func readSome(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var read int
		read, err = r.Read(p[n:])
		n += read
	}
	return n, err
}

func errTooLarge(maxBytes int) error {
	return api.Errorf(api.TooLarge, "the request's body is too large: the limit is %d bytes", maxBytes).
		WithRemedy("send less in each request")
}

// decode reads a small JSON request.
func decode[Request any](c *call) (Request, error) { return decodeUpTo[Request](c, maxBodyBytes) }

func decodeUpTo[Request any](c *call, maxBytes int) (request Request, err error) {
	body, err := c.body(maxBytes)
	if err != nil {
		return request, err
	}
	if err := c.reserveJSON(body); err != nil {
		return request, err
	}
	err = json.Unmarshal(trimBOM(body), &request)
	return request, badJSON(err)
}

// decodeAppend reads a JSON request that holds records. Its strings are the body's own memory.
func decodeAppend[Request any](c *call) (request Request, err error) {
	body, err := c.body(maxAppendBodyBytes)
	if err != nil {
		return request, err
	}
	if bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) > maxBrackets {
		const cause = "the request's JSON has more than %d objects and arrays"
		return request, api.Errorf(api.InvalidRequest, cause, maxBrackets).
			WithRemedy("send at most %d records, with their content in base64", api.MaxBatchRecords)
	}
	if err := c.reserveJSON(body); err != nil {
		return request, err
	}
	rest, err := fastjson.Parse(trimBOM(body), &request, fastjson.ZeroCopy)
	if err == nil && len(rest) > 0 {
		err = errors.New("more text follows the JSON value")
	}
	return request, badJSON(err)
}

// trimBOM drops what Windows editors put before a file that is then sent with curl.
func trimBOM(body []byte) []byte { return bytes.TrimPrefix(body, []byte("\uFEFF")) }

func badJSON(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(mismatch.Field, "the body")
		return api.Errorf(api.InvalidRequest, "in the request's JSON, %s cannot be %.40s", field, mismatch.Value).
			WithRemedy("see docs/api.md for each field's type")
	}
	return api.Errorf(api.InvalidRequest, "the request's JSON is not valid: %.200v", err).
		WithRemedy("see docs/api.md for what the route takes")
}
