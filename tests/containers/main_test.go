//go:build unix

// Package containers tests the image and the Compose stacks on a Docker engine.
// Each stack is a Compose project of its own, and is removed with its images.
package containers

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/compose"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

const (
	root = "../.."
	// waitTimeout is far longer than anything should take.
	waitTimeout = 4 * time.Minute
	// Each stack is given the key by another of its variable's two names.
	adminKey = "a key that is not the development key"
)

// Two dozen containers and the fault suite, which `go test ./...` would run at the
// same time, starve each other on two cores.
var alone = flag.Bool("alone", false, "run the containers, since no other package is being tested")

var (
	// runID keeps these tests' projects and images apart from any others.
	runID   = "wwtest" + strings.ToLower(rand.Text()[:6])
	scratch string
	built   []string
)

func TestMain(m *testing.M) {
	var err error
	scratch, err = os.MkdirTemp("", runID)
	if err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	for _, image := range built {
		if _, err := compose.Docker(context.Background(), "rmi", image); err != nil {
			log.Print(err)
			status = 1
		}
	}
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

// There are two builds, which differ in their names.
const earlier, later = "v1.0.0-earlier", "v1.0.0-later"

func image(build string) string { return runID + ":" + build }

func compile(goos, build, dir string, commands ...string) error {
	ldflags := "-s -w -X github.com/whitewater-go/whitewater/internal/process/version.release=" + build
	args := []string{"build", "-o", dir + "/", "-ldflags", ldflags}
	cmd := exec.Command("go", append(args, commands...)...)
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

var buildImages = sync.OnceValue(func() error {
	dir := filepath.Join(scratch, "linux")
	for _, name := range []string{earlier, later} {
		if err := compile("linux", name, dir, "./cmd/whitewater", "./cmd/wwctl"); err != nil {
			return err
		}
		_, err := compose.Docker(context.Background(),
			"build", "--tag", image(name), "--file", root+"/Dockerfile", "--target", "prebuilt", dir)
		if err != nil {
			return err
		}
		built = append(built, image(name))
	}
	if runtime.GOOS == "linux" {
		return nil
	}
	return compile(runtime.GOOS, later, filepath.Join(scratch, runtime.GOOS), "./cmd/whitewater")
})

// project is a Stack that is removed when its test ends.
type project struct {
	compose.Stack
	t     *testing.T
	began time.Time
}

// Each health check starts a process in its container, and two dozen containers'
// would take much of a core. So they run only where they are being tested.
const noHealthChecks, usualHealthChecks = "WHITEWATER_HEALTH_INTERVAL=1h", "WHITEWATER_HEALTH_INTERVAL="

func newProject(t *testing.T, name, file string, env ...string) *project {
	if !*alone {
		t.Skip("needs the machine to itself; run `make containers`")
	}
	_, noEngine := compose.Docker(t.Context(), "info")
	_, noCompose := compose.Command(t.Context())
	if err := errors.Join(noEngine, noCompose); err != nil {
		t.Skip("needs a Docker engine and Compose: ", err)
	}
	t.Parallel()
	require.NoError(t, buildImages())
	stack := compose.Stack{File: filepath.Join(root, file), Project: runID + name, Env: append(env, noHealthChecks)}
	p := &project{t: t, began: time.Now(), Stack: stack}
	t.Cleanup(func() {
		ctx := context.Background()
		if containers, _ := p.Containers(ctx, ""); t.Failed() {
			for _, container := range containers {
				logs, _ := exec.Command("docker", "logs", "--tail", "25", container).CombinedOutput()
				t.Logf("%s:\n%s", container, logs)
			}
		}
		assert.NoError(t, p.Remove(ctx))
	})
	return p
}

func (p *project) compose(args ...string) {
	p.t.Helper()
	var output bytes.Buffer
	s := p.Stack
	s.Output = &output
	require.NoError(p.t, s.Compose(p.t.Context(), args...), "%s", &output)
}

func (p *project) docker(args ...string) string {
	p.t.Helper()
	output, err := compose.Docker(p.t.Context(), args...)
	require.NoError(p.t, err)
	return output
}

func (p *project) containers(service string) []string {
	p.t.Helper()
	names, err := p.Containers(p.t.Context(), service)
	require.NoError(p.t, err)
	return names
}

// inspect gives a line for each container.
func (p *project) inspect(format string) []string {
	p.t.Helper()
	return strings.Split(p.docker(append([]string{"inspect", "--format", format}, p.containers("")...)...), "\n")
}

// step logs how far into the test something was done.
func (p *project) step(what string) {
	p.t.Helper()
	p.t.Logf("%3.0f s: %s", time.Since(p.began).Seconds(), what)
}

// eventually asks a few times a second: each question may start a process.
func eventually(t *testing.T, condition func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	pace := time.NewTicker(300 * time.Millisecond)
	defer pace.Stop()
	require.NoError(t, proctest.Until(ctx, func() error {
		err := condition()
		if err != nil {
			<-pace.C
		}
		return err
	}))
}
