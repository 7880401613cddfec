package model

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// setOnly leaves these as the only variables that bear on a model.
func setOnly(t *testing.T, variables string) {
	for _, name := range []string{
		"OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", KeyNameVariable, apiVariable,
	} {
		t.Setenv(name, "")
	}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// Making a client sends nothing.
func TestTheEnvironmentPairsEachAddressWithItsOwnKey(t *testing.T) {
	const (
		openAI      = "OPENAI_API_KEY=o "
		anthropic   = "ANTHROPIC_API_KEY=a "
		openAIStyle = "OPENAI_API_KEY=sk-ant-1 OPENAI_BASE_URL=https://api.anthropic.com/v1"
		addresses   = "OPENAI_BASE_URL=http://one ANTHROPIC_BASE_URL=http://two "
	)
	for variables, want := range map[string]string{
		openAI:                                   "model.responsesAPI api.openai.com o",
		anthropic:                                "model.anthropicAPI api.anthropic.com a",
		openAI + anthropic:                       "model.responsesAPI api.openai.com o",
		openAI + "ANTHROPIC_BASE_URL=http://two": "model.responsesAPI api.openai.com o",
		anthropic + "ANTHROPIC_BASE_URL=http://two":        "model.anthropicAPI two a",
		anthropic + addresses:                              "model.chatAPI one ",
		openAI + apiVariable + "=chat":                     "model.chatAPI api.openai.com o",
		openAI + addresses + apiVariable + "=responses":    "model.responsesAPI one o",
		openAI + addresses + apiVariable + "=anthropic":    "model.anthropicAPI two ",
		openAI + anthropic + apiVariable + "=anthropic":    "model.anthropicAPI api.anthropic.com a",
		anthropic + KeyNameVariable + "=ANTHROPIC_API_KEY": "model.anthropicAPI api.anthropic.com a",
		openAIStyle: "model.chatAPI api.anthropic.com sk-ant-1",
	} {
		setOnly(t, variables)
		client, err := FromEnv()
		require.NoError(t, err, variables)
		require.Equal(t, want, fmt.Sprintf("%T %s %s", client.api, client.host, client.key.value), variables)
		require.Equal(t, strings.Contains(want, "anthropic"), isClaude(DefaultName()), variables)
	}
}

func TestAnEnvironmentThatCannotWorkIsRefused(t *testing.T) {
	for variables, cure := range map[string]string{
		"ANTHROPIC_BASE_URL=http://two":                                 "set OPENAI_API_KEY or ANTHROPIC_API_KEY",
		"OPENAI_API_KEY=o " + apiVariable + "=anthropic":                "set ANTHROPIC_API_KEY",
		"ANTHROPIC_API_KEY=a " + apiVariable + "=chat":                  "set OPENAI_API_KEY",
		"OPENAI_API_KEY=o " + apiVariable + "=response":                 `did you mean "responses"?`,
		"ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=two":                    "ANTHROPIC_BASE_URL or the profile",
		"OPENAI_API_KEY=sk-ant-1":                                       "not sent to api.openai.com",
		"OPENAI_API_KEY=o OPENAI_BASE_URL=https://api.anthropic.com/v1": "not sent to api.anthropic.com",
	} {
		setOnly(t, variables)
		_, err := FromEnv()
		require.True(t, fault.IsSetup(err), variables)
		require.ErrorContains(t, err, cure)
	}
}
