package config

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	require.NoError(t, Defaults().Check())
	for _, flag := range []string{
		"runs=0", "trajectories=0", "trajectories=1000", "profile=quick",
		"temperature=NaN", "context-tokens=10", "model=", "build-timeout=0s", "fuzz-time=-1s",
		"minimise-time=-1s", "bisect-time=-1s",
	} {
		var s Settings
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		s.AddFlags(set)
		require.NoError(t, set.Parse([]string{"--" + flag}))
		require.True(t, fault.IsSetup(s.Check()), flag)
		require.ErrorContains(t, s.Check(), strings.Split(flag, "=")[0])
	}
}
