package starter

import (
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
)

// fixThroughStandIn runs a whole repair with no --model, and returns the name that the stand-in was asked for.
// environment gives the variables that lead to the stand-in's address.
func fixThroughStandIn(t *testing.T, environment func(address string) []string) string {
	m := newTestMachine(t)
	standIn := &modeltest.StandIn{Key: testKey, Reply: func(r model.Request) string {
		return goodModel(t.Context(), m.recordRequest(r))
	}}
	server := httptest.NewUnstartedServer(standIn.Handler())
	t.Cleanup(server.Close)
	m.setenv(environment("http://" + server.Listener.Addr().String())...)
	help := m.run("doctor", "--help").stdout.String()
	standIn.Model = regexp.MustCompile(`--model .*default "(.*)"`).FindStringSubmatch(help)[1]
	server.Start()

	build := "! env | grep -E 'ANTHROPIC_|OPENAI_' && " + buildCommand
	command := m.fix("--build", build, "--price-input", "2", "--price-cached", "0.2", "--price-output", "10")
	usage := decodeOutput[struct{ Usage model.Usage }](command.requireExit(statusOK)).Usage
	require.Contains(t, m.read("out/fix.patch"), goodCondition)
	require.Positive(t, usage.Cached)
	require.Positive(t, usage.CacheWrite)
	prices := model.Prices{Input: 2, Cached: 0.2, CacheWrite: 2.5, Output: 10}
	require.InDelta(t, prices.Cost(usage), usage.Cost, 1e-9)
	m.requireNoKey()
	return standIn.Model
}

func TestAnthropicsKeyIsEnoughForAFix(t *testing.T) {
	name := fixThroughStandIn(t, func(address string) []string {
		return []string{"ANTHROPIC_API_KEY=" + testKey, "ANTHROPIC_BASE_URL=" + address}
	})
	require.Regexp(t, "^claude-", name)
}

func TestAFixThroughTheResponsesAPI(t *testing.T) {
	name := fixThroughStandIn(t, func(address string) []string {
		return []string{
			"OPENAI_API_KEY=" + testKey, "OPENAI_BASE_URL=" + address + "/v1", "CODE_RESEARCHER_API=responses",
		}
	})
	require.Regexp(t, "^gpt-", name)
}
