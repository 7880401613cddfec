package vm

import (
	"time"

	"github.com/prometheus/procfs"
)

// Stretch lengthens a limit on a guest's time by as much as the host's load now slows a program down.
// A guest goes by the wall clock, so on a busy host it would otherwise seem to hang.
func Stretch(limit time.Duration) time.Duration {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return limit
	}
	load, loadErr := proc.LoadAvg()
	// The load is that of the whole host, even in a container that may use only some of its processors.
	stat, statErr := proc.Stat()
	if loadErr != nil || statErr != nil {
		return limit
	}
	return stretch(limit, load.Load1, len(stat.CPU))
}

func stretch(limit time.Duration, load float64, processors int) time.Duration {
	return time.Duration(float64(limit) * max(1, load/float64(max(1, processors))))
}
