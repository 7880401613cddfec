package starter

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/starter/internal/doctor"
)

func (d diagnosis) finding(name string) doctor.Finding {
	return d.Checks[slices.IndexFunc(d.Checks, func(f doctor.Finding) bool { return f.Name == name })]
}

func TestDoctorTellsWhatIsNeededFromWhatIsNot(t *testing.T) {
	m := newTestMachine(t)
	if !m.hasSandbox() {
		t.Skip("doctor would find fault with this machine, which has no sandbox")
	}
	const noModel = "(?s)ok +compiler +required.*" +
		"lacking +model +for-fix.*cure: +set OPENAI_API_KEY.*`fix` needs a model"
	require.Regexp(t, noModel, m.run("doctor").stdout.String())

	m.script(func(context.Context, request) string { return "OK" })
	healthy := decodeOutput[diagnosis](m.run("doctor", "--json", "--model", "mine"))
	require.True(t, healthy.OK)
	want := doctor.Finding{Name: "model", Need: doctor.Required, OK: true, Detail: "mine answers"}
	require.Equal(t, want, healthy.finding("model"))
	require.Len(t, m.requests(trial), 1)
}

func TestDoctorFailsForWhatIsConfiguredAndBroken(t *testing.T) {
	m := newTestMachine(t)
	m.serveModel(func(w http.ResponseWriter, _ *http.Request, _ request) {
		http.Error(w, "not "+testKey, http.StatusUnauthorized)
	})
	notTemporal := httptest.NewServer(http.NotFoundHandler())
	defer notTemporal.Close()
	m.setenv("TEMPORAL_ADDRESS=" + notTemporal.Listener.Addr().String())
	command := m.start("doctor", "--json").requireExit(statusBadSetup)
	require.NotContains(t, command.stdout.String(), testKey)
	unhealthy := decodeOutput[diagnosis](command)
	require.False(t, unhealthy.OK)
	require.Contains(t, unhealthy.finding("model").Cure, "OPENAI_API_KEY")
	require.Contains(t, unhealthy.finding("temporal").Cure, "TEMPORAL_ADDRESS")
}
