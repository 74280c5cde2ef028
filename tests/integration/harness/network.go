//go:build unix

package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

// CanIsolate reports whether Hosts get namespaces, without which they can be
// neither cut off nor given a full disk.
var CanIsolate = sync.OnceValue(func() bool {
	return exec.Command("unshare", "--net", "--mount", "ip", "link", "add", "probe", "type", "veth").Run() == nil
})

// namespace is a network stack and a mount table, which last as long as one idle
// process does. So nothing is left behind, however a test ends.
type namespace struct{ proctest.Process }

func (n *namespace) enter() []string {
	return []string{"nsenter", "--net", "--mount", "--target", strconv.Itoa(n.PID())}
}

func (n *namespace) run(argv ...string) error { return run(append(n.enter(), argv...), "") }

// ip runs ip commands, one to a line.
func (n *namespace) ip(format string, args ...any) error {
	return run(append(n.enter(), "ip", "-batch", "-"), fmt.Sprintf(format, args...))
}

func run(argv []string, input string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", strings.Join(argv, " "), input, err, output)
	}
	return nil
}

// network joins the Hosts and this process by a bridge.
type network struct {
	dir string
	// block numbers the subnet, within the addresses reserved for benchmarks.
	block      int
	namespaces []*namespace // the bridge's first
}

func newNetwork(dir string, block int) (*network, error) {
	n := &network{dir: dir, block: block}
	bridge, err := n.newNamespace()
	if err != nil {
		return n, err
	}
	link := fmt.Sprint("ww", bridge.PID())
	connect := fmt.Sprintf(
		"link add %[1]s type veth peer name test netns %d\naddr add %s/24 dev %[1]s\nlink set %[1]s up",
		link, bridge.PID(), n.ip(254))
	return n, errors.Join(
		run([]string{"ip", "-batch", "-"}, connect),
		bridge.ip("link add hub up type bridge\nlink set test master hub up"))
}

func (n *network) ip(host int) string {
	return fmt.Sprintf("198.%d.%d.%d", 18+n.block/256, n.block%256, host)
}

func (n *network) newNamespace() (*namespace, error) {
	ns := &namespace{proctest.Process{
		Argv:    []string{"unshare", "--net", "--mount", "sleep", "infinity"},
		LogPath: filepath.Join(n.dir, "namespaces.log"),
	}}
	if err := ns.Start(); err != nil {
		return nil, err
	}
	n.namespaces = append(n.namespaces, ns)
	ctx, cancel := context.WithTimeout(context.Background(), recoveryTimeout)
	defer cancel()
	return ns, proctest.Until(ctx, func() error {
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", ns.PID())); string(name) != "sleep\n" {
			return errors.New("the namespace has not been made")
		}
		return nil
	})
}

func (n *network) attach(h *Host) (err error) {
	h.ns, err = n.newNamespace()
	if err != nil {
		return err
	}
	return errors.Join(
		n.namespaces[0].ip("link add %[1]s type veth peer name eth0 netns %d\nlink set %[1]s master hub up",
			h.Name, h.ns.PID()),
		h.ns.ip("addr add %s/24 dev eth0\nlink set eth0 up\nlink set lo up", h.ip))
}

func (n *network) close() {
	if len(n.namespaces) > 0 {
		// The kernel would take its time, and the next Riverbed may get this subnet.
		_ = n.namespaces[0].ip("link delete test")
	}
	for _, ns := range n.namespaces {
		ns.Kill()
	}
}

// Cut has every packet from this Host to another vanish, by sending them to a
// hardware address that nobody has. Packets the other way still arrive.
func (h *Host) Cut(to *Host) error {
	return h.ns.ip("neigh replace %s lladdr 02:00:00:00:00:00 dev eth0 nud permanent", to.ip)
}

// Isolate cuts a Host off from the others, both ways. Clients still reach it.
func (c *Cluster) Isolate(h *Host) (err error) {
	for _, other := range c.Hosts {
		if other != h {
			err = errors.Join(err, h.Cut(other), other.Cut(h))
		}
	}
	return err
}

// Heal undoes every Cut.
func (c *Cluster) Heal() (err error) {
	for _, h := range c.Hosts {
		err = errors.Join(err, h.ns.ip("neigh flush dev eth0 nud permanent"))
	}
	return err
}
