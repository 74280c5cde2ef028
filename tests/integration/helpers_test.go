package integration

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// longWait is far longer than anything should take.
const longWait = 2 * time.Minute

// must fails the test if a call returned an error, and otherwise returns its value: must(f())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

// eventually waits for a condition, far longer than it should take.
func eventually(t *testing.T, condition func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	require.NoError(t, proctest.Until(ctx, condition))
}

// errUnless turns a condition into the error that eventually expects.
func errUnless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// eventuallyFails waits for a call to fail with a code.
func eventuallyFails(t *testing.T, code api.Code, call func() error) {
	t.Helper()
	eventually(t, func() error {
		if err := call(); !errors.Is(err, code) {
			return fmt.Errorf("want %w, but got: %w", code, err)
		}
		return nil
	})
}

// receive takes the next value from a channel, or fails the test if none comes.
func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(25 * time.Second): // less than a long poll, which would hide a missed wake-up
		t.Fatal("nothing came")
	}
	return value
}

// collect reads an iterator to its end, and fails the test on an error.
func collect[Item any](t *testing.T, items iter.Seq2[Item, error]) (all []Item) {
	t.Helper()
	for item, err := range items {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}
