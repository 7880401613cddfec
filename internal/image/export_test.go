package image

import (
	"testing"
	"time"
)

// SetLimits holds until the test ends.
func SetLimits(t *testing.T, bytes, entries, freeBytes int64) {
	old := limits
	t.Cleanup(func() { limits = old })
	limits = sizeLimits{bytes: bytes, entries: entries, freeBytes: freeBytes, ratio: old.ratio}
}

// SetSilenceLimit holds until the test ends.
func SetSilenceLimit(t *testing.T, limit time.Duration) {
	old := silenceLimit
	t.Cleanup(func() { silenceLimit = old })
	silenceLimit = limit
}
