package model

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestAnEndpointThatCannotWorkIsRefused(t *testing.T) {
	const deployment = "https://b.example/openai/deployments/prod/chat/completions?api-version=2024-10-21"
	t.Setenv("ABSENT_KEY", "")
	for cure, endpoint := range map[string]Endpoint{
		"write it as http://":                  {Address: "localhost:11434"},
		"https://a.openai.azure.com/openai/v1": {Address: "https://a.openai.azure.com/"},
		"https://b.example/openai/v1":          {Address: deployment},
		"set ABSENT_KEY":                       {KeyVariable: "$ABSENT_KEY"},
		"never the key itself":                 {KeyVariable: "sk-secret"},
	} {
		_, err := New(endpoint)
		require.True(t, fault.IsSetup(err), cure)
		require.ErrorContains(t, err, cure)
		require.NotContains(t, err.Error(), "sk-secret")
	}
}
