package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
)

const twoProfiles = `# Mine.
default: hosted
profiles:
  hosted:
    base_url: https://hosted.example/v1
    key_variable: HOSTED_KEY
    model: 4.10
    price_input: 2.5
    max_tokens: 1_000_000
    synthesis_temperatures: [0, 1]
  local:
    base_url: http://localhost:8080/v1
    model: small
    model_timeout: 1h
  cheap:
    model: mini
    price_input:
`

// applySettings returns the settings and the endpoint that a settings file, some variables and some flags come to.
func applySettings(t *testing.T, file, variables, args string) (Settings, model.Endpoint, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my settings.yaml")
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	for _, name := range []string{
		"OPENAI_BASE_URL", "OPENAI_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY",
		"API", "KEY_VARIABLE", "MODEL", "MODEL_PROFILE", "MAX_COST",
	} {
		t.Setenv(name, "")
		t.Setenv("CODE_RESEARCHER_"+name, "")
	}
	t.Setenv(settingsVariable, path)
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	var s Settings
	s.AddFlags(flags)
	require.NoError(t, flags.Parse(strings.Fields(args)))
	profiles, err := ModelProfiles()
	if err != nil {
		return Settings{}, model.Endpoint{}, err
	}
	if err := profiles.Apply(flags); err != nil {
		return Settings{}, model.Endpoint{}, err
	}
	endpoint := model.Endpoint{Address: os.Getenv(model.AddressVariable), KeyVariable: os.Getenv(model.KeyNameVariable)}
	return s, endpoint, s.Check()
}

func TestASettingsFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := Defaults()
	want.ModelProfile = "hosted"
	want.Model = "4.10"
	want.PriceInput = 2.5
	want.MaxTokens = 1e6
	want.SynthesisTemperatures = []float32{0, 1}
	for _, file := range []string{twoProfiles, "\ufeff" + strings.ReplaceAll(twoProfiles, "\n", "\r\n\r\n")} {
		got, _, err := applySettings(t, file, "", "")
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	got, endpoint, err := applySettings(t, "", "", "")
	require.NoError(t, err)
	require.Equal(t, Defaults(), got)
	require.Zero(t, endpoint)
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	for _, test := range []struct{ variables, args, model string }{
		{"", "", "4.10"},
		{"CODE_RESEARCHER_MODEL=set", "", "set"},
		{"CODE_RESEARCHER_MODEL=set", "--model typed", "typed"},
		{"CODE_RESEARCHER_MODEL_PROFILE=local", "", "small"},
		{"CODE_RESEARCHER_MODEL_PROFILE=local", "--model-profile cheap", "mini"},
	} {
		got, _, err := applySettings(t, twoProfiles, test.variables, test.args)
		require.NoError(t, err)
		require.Equal(t, test.model, got.Model, test)
		require.Equal(t, test.model == "small", got.ModelTimeout == time.Hour, "profiles do not mix")
	}
}

func TestAKeyGoesOnlyToItsOwnAddress(t *testing.T) {
	hosted := model.Endpoint{Address: "https://hosted.example/v1", KeyVariable: "HOSTED_KEY"}
	local := model.Endpoint{Address: "http://localhost:8080/v1", KeyVariable: model.NoKey}
	other := model.Endpoint{Address: "http://other.example"}
	for _, test := range []struct {
		variables, args, stored string
		want                    model.Endpoint
	}{
		{"", "", "hosted", hosted},
		{"OPENAI_BASE_URL=https://hosted.example/v1/", "", "hosted", hosted},
		{"OPENAI_BASE_URL=http://other.example", "", "", other},
		{"OPENAI_BASE_URL=http://other.example", "--model-profile cheap", "", other},
		{"OPENAI_BASE_URL=http://other.example", "--model-profile local", "local", local},
	} {
		got, endpoint, err := applySettings(t, twoProfiles, test.variables, test.args)
		require.NoError(t, err)
		require.Equal(t, test.want, endpoint, test)
		require.Equal(t, test.stored, got.ModelProfile, test)
	}
}

func TestTheDefaultModelFollowsTheEndpoint(t *testing.T) {
	const file = `profiles:
  own: {base_url: https://api.anthropic.com/v1, key_variable: MY_KEY}
  keyed: {key_variable: ANTHROPIC_API_KEY}
  relay: {base_url: http://localhost:1, api: anthropic, service_tier: auto, price_cache_write: 4}
  other: {key_variable: MY_KEY}
`
	for _, test := range []struct{ variables, args, family string }{
		{"OPENAI_API_KEY=o ANTHROPIC_API_KEY=a", "", "gpt"},
		{"ANTHROPIC_API_KEY=a", "", "claude"},
		{"ANTHROPIC_API_KEY=a", "--model-profile other", "gpt"},
		{"OPENAI_API_KEY=o", "--model-profile own", "claude"},
		{"OPENAI_API_KEY=o", "--model-profile keyed", "claude"},
		{"OPENAI_API_KEY=o", "--model-profile relay", "claude"},
		{"OPENAI_API_KEY=o", "--model-profile relay --model mine", "mine"},
	} {
		got, _, err := applySettings(t, file, test.variables, test.args)
		require.NoError(t, err)
		require.Regexp(t, "^"+test.family, got.Model, test)
		require.Equal(t, got.ModelProfile == "relay", got.ResearchPrices().CacheWrite == 4)
		require.Equal(t, got.ModelProfile == "relay", got.ServiceTier == "auto")
	}
}

func TestMistakesInTheSettingsAreNamedWithTheirCure(t *testing.T) {
	badDefault := strings.Replace(twoProfiles, "default: hosted", "default: hostd", 1)
	noUnit := strings.Replace(twoProfiles, "1h", "60", 1)
	for cure, test := range map[string]struct{ file, variables, args string }{
		`did you mean "local"?`:             {file: twoProfiles, args: "--model-profile locl"},
		`did you mean "hosted"?`:            {file: badDefault},
		`did you mean "profiles"?`:          {file: "profile:\n  a: {}\n"},
		`did you mean "base_url"?`:          {file: twoProfiles + "    base-url: x\n"},
		"name the variable with":            {file: twoProfiles + "    api_key: sk-secret\n"},
		"a time with its unit":              {file: noUnit, args: "--model-profile local"},
		`CODE_RESEARCHER_MAX_COST is "$5";`: {variables: "CODE_RESEARCHER_MAX_COST=$5"},
		"check the path":                    {variables: settingsVariable + "=absent.yaml"},
		`did you mean "medium"?`:            {args: "--reasoning-effort mediun"},
		`did you mean "flex"?`:              {args: "--service-tier flx"},
		"has an api and no server":          {file: twoProfiles + "    api: responses\n"},
		"only some of its prices":           {args: "--synthesis-price-output 60"},
	} {
		_, _, err := applySettings(t, test.file, test.variables, test.args)
		require.True(t, fault.IsSetup(err), cure)
		require.ErrorContains(t, err, cure)
		require.NotContains(t, err.Error(), "sk-secret")
	}
}
