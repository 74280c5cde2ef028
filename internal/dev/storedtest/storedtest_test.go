package storedtest

import (
	"encoding/json"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
)

type inner struct {
	Ratio float64 `json:"ratio"`
}

type sample struct {
	inner
	Name     string          `json:"name"`
	Body     []byte          `json:"body"`
	Raw      json.RawMessage `json:"raw"`
	At       time.Time       `json:"at"`
	Counts   map[uint8]int64 `json:"counts"`
	Children []*sample       `json:"children,omitempty"`
	Cache    int             `json:"-"`
}

// failureSpy stands in for a test that is expected to fail.
type failureSpy struct {
	testing.TB
	failed bool
}

func (s *failureSpy) Errorf(string, ...any) { s.failed = true }
func (s *failureSpy) FailNow()              { runtime.Goexit() }

func fails(t *testing.T, check func(testing.TB)) bool {
	spy := &failureSpy{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		check(spy)
	}()
	<-done
	return spy.failed
}

func TestAFilledValueMatchesItsGoldenFile(t *testing.T) {
	JSON(t, "sample", Fill(sample{}))
	Binary(t, "text", "abc", []byte("abc"), func(b []byte) (string, error) { return string(b), nil })
}

func TestAChangedEncodingFails(t *testing.T) {
	if *rewrite {
		t.Skip("it would overwrite the golden files with wrong ones")
	}
	assert.True(t, fails(t, func(t testing.TB) { JSON(t, "sample", Fill(sample{Name: "other"})) }))
	assert.True(t, fails(t, func(t testing.TB) { Bytes(t, "text", []byte("abd")) }))
	assert.True(t, fails(t, func(t testing.TB) { Bytes(t, "missing", nil) }))
	assert.True(t, fails(t, func(t testing.TB) {
		Binary(t, "text", "abc", []byte("abc"), func([]byte) (string, error) { return "ab", nil })
	}))
}

func TestFillKeepsWhatIsSet(t *testing.T) {
	filled := Fill(sample{Name: "mine", Body: []byte{0, 1}})
	assert.Equal(t, "mine", filled.Name)
	assert.Equal(t, []byte{0, 1}, filled.Body)
	assert.Empty(t, unsetFields(filled))
}

func TestUnsetFieldsAreNamed(t *testing.T) {
	value := Fill(sample{})
	value.Children = nil
	value.Counts = map[uint8]int64{}
	assert.Equal(t, []string{"sample.Children", "sample.Counts"}, unsetFields(value))
}

func TestAMessageTypeIsFoundBehindAnEmptyContainer(t *testing.T) {
	type stored struct {
		Reports map[string][]*pipesrpc.PipeQuery
	}
	assert.Contains(t, messageTypes(stored{}), "pipesrpc.PipeQuery")
	assert.Empty(t, messageTypes(Fill(sample{})))
}
