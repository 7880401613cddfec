package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestTheEnvironmentChoosesTheStore(t *testing.T) {
	own := t.TempDir()
	shared := t.TempDir()
	for value, want := range map[string]string{"": own, shared: shared} {
		t.Setenv(Variable, value)
		s, err := FromEnv(t.Context(), own)
		require.NoError(t, err)
		require.Equal(t, want, s.String())
		require.NoError(t, s.Check(t.Context()))
	}
}

func TestABadAddressIsRefusedWithoutBeingRepeated(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for _, value := range []string{
		"hunter2", "gs://hunter2", "s3://", "s3://me:hunter2@bucket", "s3://me:hun/ter2@bucket",
		"s3://bucket?secret=hunter2", "s3://bucket?endpoint=http://me:hunter2@127.0.0.1:1",
	} {
		t.Setenv(Variable, value)
		_, err := FromEnv(t.Context(), t.TempDir())
		require.True(t, fault.IsSetup(err), value)
		require.NotContains(t, err.Error(), "ter2")
	}
}
