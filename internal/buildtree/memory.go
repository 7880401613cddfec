package buildtree

import (
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// HostMemory returns the bytes of memory that the machine has, or that our cgroup may use if that is less.
var HostMemory = sync.OnceValue(func() int64 {
	least := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		// An error means that there is no such limit.
		if limit, err := provider(); err == nil {
			least = min(least, limit)
		}
	}
	return int64(least)
})
