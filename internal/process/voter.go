package process

import (
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

// Voter is where one control service is found. It uses three ports in a row.
type Voter struct {
	Name string
	Host string
	Port int
}

// BusPort is where services connect to the bus.
func (v Voter) BusPort() int { return v.Port + 1 }

// RoutePort is where the voters' bus servers connect to each other.
func (v Voter) RoutePort() int { return v.Port + 2 }

// RaftAddr is where the voter replicates the catalog.
func (v Voter) RaftAddr() string { return v.addr(v.Port) }

// BusAddr is the host with BusPort.
func (v Voter) BusAddr() string { return v.addr(v.BusPort()) }

// RouteAddr is the host with RoutePort.
func (v Voter) RouteAddr() string { return v.addr(v.RoutePort()) }

func (v Voter) addr(port int) string { return net.JoinHostPort(v.Host, strconv.Itoa(port)) }

// ParseVoter reads name=host:port. A bare host:port is a seed: a DNS name that
// may stand for several voters, which is all that other services need.
func ParseVoter(text string) (Voter, error) {
	name, addr, named := strings.Cut(strings.TrimSpace(text), "=")
	if !named {
		addr = name
		name = ""
	}
	host, port, err := SplitAddr(addr)
	badName := named && CheckName(name) != nil
	if err != nil || host == "" || badName {
		return Voter{}, fmt.Errorf("%q is not a control voter; "+
			"write it as name=host:port, such as node-1=10.0.0.1:7100", text)
	}
	return Voter{Name: name, Host: host, Port: port}, nil
}

// SplitAddr reads host:port.
func SplitAddr(addr string) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(addr)
	if err != nil {
		return "", 0, err
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	return host, int(number), err
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

// CheckName refuses what cannot name a node.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%q cannot name a node; use up to 128 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}
