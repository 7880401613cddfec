package embedded

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
)

// The server and the UI end the process if a port is taken between our look and their listening.
// Ports below 32768 are never handed out by the kernel, so only another chooser like us could do that.
const firstPort, lastPort = 20000, 32767

func freePorts(count int) ([]int, error) {
	var ports []int
	for tries := 0; len(ports) < count; tries++ {
		if tries == 1000 {
			return nil, fmt.Errorf("no port from %d to %d is free on %s", firstPort, lastPort, loopback)
		}
		if port := firstPort + rand.IntN(lastPort-firstPort); !slices.Contains(ports, port) && free(port) {
			ports = append(ports, port)
		}
	}
	return ports, nil
}

func free(port int) bool {
	listener, err := net.Listen("tcp", address(port))
	return err == nil && listener.Close() == nil
}
