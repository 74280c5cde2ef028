package connlimit

// These share out the files that a process may open. Each asks for that limit afresh, since it can be changed while
// the process runs. What they leave is for its data, and for its connections to other services.

// Clients is the limit of a gateway's port: half of the files, which the gateways of one process divide.
func Clients(gateways int) func() int {
	return func() int { return share(2*gateways, 16384) }
}

// Bus is the limit of a voter's bus.
func Bus() int { return share(8, 65536) }

// Handshakes is the limit of a port between services, on the connections that have yet to show a certificate.
func Handshakes() int { return share(16, 4096) }

// Probes is the limit of a port for health probes and metrics.
func Probes() int { return share(32, 64) }

func share(parts, atMost int) int { return min(max(fileLimit()/parts, 1), atMost) }
