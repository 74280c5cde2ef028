// Package compose drives a Compose project from the host, through the docker command,
// which finds the engine on every system.
package compose

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Stack is one Compose project.
type Stack struct {
	File, Project string
	// Env is added to Compose's environment.
	Env []string
	// Output takes what Compose prints.
	Output io.Writer
}

// Compose runs a Compose command on the project. An interrupt reaches Compose from
// the terminal, and it is left to clean up.
func (s Stack) Compose(ctx context.Context, args ...string) error {
	if _, err := os.Stat(s.File); err != nil {
		return fmt.Errorf("%w; run this in a checkout or an unpacked release, or give --file", err)
	}
	argv, err := Command(ctx)
	if err != nil {
		return err
	}
	project := []string{"--file", s.File, "--project-name", s.Project}
	cmd := exec.Command(argv[0], slices.Concat(argv[1:], project, args)...)
	// The autoscaler is told its project through the file.
	cmd.Env = slices.Concat(os.Environ(), s.Env, []string{"COMPOSE_PROJECT_NAME=" + s.Project})
	cmd.Stdout, cmd.Stderr = s.Output, s.Output
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s %s: %w", strings.Join(argv, " "), args[0], err)
	}
	return nil
}

// Command is Compose under the name that it is installed by.
func Command(ctx context.Context) ([]string, error) {
	if _, err := Docker(ctx, "compose", "version"); err == nil {
		return []string{"docker", "compose"}, nil
	}
	if _, err := exec.LookPath("docker-compose"); err != nil {
		return nil, errors.New("neither `docker compose` nor `docker-compose` is installed; " +
			"see https://docs.docker.com/compose/install/")
	}
	return []string{"docker-compose"}, nil
}

// Docker runs a docker command, and returns what it prints.
func Docker(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("docker %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(output)), nil
}

// Containers names the project's, stopped ones too, for one service or, given none, for all.
func (s Stack) Containers(ctx context.Context, service string) ([]string, error) {
	inProject := "label=com.docker.compose.project=" + s.Project
	args := []string{"ps", "--all", "--format", "{{.Names}}", "--filter", inProject}
	if service != "" {
		args = append(args, "--filter", "label=com.docker.compose.service="+service)
	}
	names, err := Docker(ctx, args...)
	return slices.Sorted(slices.Values(strings.Fields(names))), err
}

// Endpoints are the URLs at which the host reaches the gateways.
func (s Stack) Endpoints(ctx context.Context) (urls []string, err error) {
	gateways, err := s.Containers(ctx, "gateway")
	if err == nil && len(gateways) == 0 {
		err = fmt.Errorf("the Compose project %s has no gateway; start it with `whitewater cluster up 3`", s.Project)
	}
	if err != nil {
		return nil, err
	}
	for _, gateway := range gateways {
		addr, err := Docker(ctx, "port", gateway, "7070/tcp")
		if err != nil {
			return nil, fmt.Errorf("%s publishes no port, so it may have stopped: %w", gateway, err)
		}
		urls = append(urls, "http://"+addr)
	}
	return urls, nil
}

// Remove deletes the project with its data. That needs no graceful stop, and takes
// in an autoscaler, which `down` would leave running.
func (s Stack) Remove(ctx context.Context) error {
	containers, err := s.Containers(ctx, "")
	if err == nil && len(containers) > 0 {
		_, err = Docker(ctx, append([]string{"rm", "--force", "--volumes"}, containers...)...)
	}
	if err != nil {
		return err
	}
	return s.Compose(ctx, "down", "--volumes")
}
