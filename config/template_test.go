package config

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestATemplateKeepsNoCredentials(t *testing.T) {
	for _, repo := range []string{"https://me:made-up@example.invalid/x.git", "http://made-up@example.invalid/x.git"} {
		_, err := NewTemplate("", Case{Repo: repo})
		require.True(t, fault.IsSetup(err), repo)
		require.ErrorContains(t, err, "carries credentials")
		require.NotContains(t, err.Error(), "made-up")
	}
	for _, repo := range []string{
		"https://example.invalid/x.git", "ssh://git@example.invalid/x.git", "git@example.invalid:x.git",
	} {
		template, err := NewTemplate("", Case{Repo: repo})
		require.NoError(t, err)
		require.Equal(t, repo, template.Keys.Repo)
	}
}
