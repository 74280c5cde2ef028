// Package integration tests whole Riverbeds through their public surface: some in
// this process, and some as real processes that can be killed.
package integration

import (
	"log"
	"os"
	"testing"
)

// scratch is a directory for what tests share, such as binaries and clusters. cleanups stops those clusters.
var (
	scratch  string
	cleanups = make(chan func() error, 16)
)

func TestMain(m *testing.M) {
	var err error
	scratch, err = os.MkdirTemp("", "whitewater-test-")
	if err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	close(cleanups)
	for cleanup := range cleanups {
		if err := cleanup(); err != nil {
			log.Print("stopping a shared Riverbed: ", err)
			status = 1
		}
	}
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}
