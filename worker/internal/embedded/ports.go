package embedded

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
)

// The server ends the process if a port is taken between our look and its listening.
// Ports below 32768 are never handed out by the kernel, so only another chooser like us could do that.
const firstPort, lastPort = 20000, 32767

func freePorts(count int) ([]int, error) {
	const tries = 1000
	var ports []int
	for range tries {
		port := firstPort + rand.IntN(lastPort-firstPort)
		if !slices.Contains(ports, port) && isFree(port) {
			ports = append(ports, port)
		}
		if len(ports) == count {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("no port from %d to %d is free on %s", firstPort, lastPort, loopback)
}

func isFree(port int) bool {
	listener, err := net.Listen("tcp", address(port))
	if err != nil {
		return false
	}
	return listener.Close() == nil
}

func address(port int) string { return fmt.Sprintf("%s:%d", loopback, port) }
