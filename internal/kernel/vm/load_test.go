package vm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLimitsGrowOnlyOnAnOverloadedHost(t *testing.T) {
	require.Equal(t, time.Minute, stretch(time.Minute, 7.5, 8))
	require.Equal(t, 20*time.Minute, stretch(time.Minute, 40, 2))
	require.GreaterOrEqual(t, Stretch(time.Minute), time.Minute)
}
