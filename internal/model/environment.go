package model

import (
	"cmp"
	"errors"
	"os"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const (
	// AddressVariable holds the address of an endpoint with either of OpenAI's APIs.
	AddressVariable = "OPENAI_BASE_URL"
	// KeyNameVariable names the variable that holds the key, where that is not the maker's usual one.
	KeyNameVariable = "CODE_RESEARCHER_KEY_VARIABLE"
	// apiVariable chooses the API.
	apiVariable = "CODE_RESEARCHER_API"
)

// maker has the defaults and the variables that go with one maker's APIs.
type maker struct {
	address, addressVariable, keyVariable, model string
}

var (
	openAIMaker = maker{
		address: "https://api.openai.com/v1", addressVariable: AddressVariable,
		keyVariable: "OPENAI_API_KEY", model: defaultOpenAIModel,
	}
	anthropicMaker = maker{
		address: "https://api.anthropic.com", addressVariable: "ANTHROPIC_BASE_URL",
		keyVariable: "ANTHROPIC_API_KEY", model: defaultAnthropicModel,
	}
)

// addressSetting is how a message names the place where the address is set.
func (m maker) addressSetting() string { return m.addressVariable + " or the profile's base_url" }

// envEndpoint returns the endpoint that the environment names. An address is paired only with its own maker's key,
// and Anthropic's variables count only if none of OpenAI's is set, or if apiVariable chooses them.
func envEndpoint() Endpoint {
	e := Endpoint{
		Address:     os.Getenv(AddressVariable),
		KeyVariable: os.Getenv(KeyNameVariable),
		API:         os.Getenv(apiVariable),
	}
	hasOpenAI := cmp.Or(e.Address, e.KeyVariable, os.Getenv(openAIMaker.keyVariable)) != ""
	switch {
	case e.API != "":
	case isMakersHost(e.Address, anthropicMaker):
		e.API = apiChat // in OpenAI's variable, this is Anthropic's OpenAI-style address
	case !hasOpenAI && os.Getenv(anthropicMaker.keyVariable) != "":
		e.API = apiAnthropic
	default:
		e.API = e.api()
	}
	e.Address = os.Getenv(e.maker().addressVariable)
	return e
}

// Configured reports whether the environment names a model's endpoint or key.
func Configured() bool {
	e := envEndpoint()
	return cmp.Or(e.Address, e.KeyVariable, os.Getenv(e.maker().keyVariable)) != ""
}

// FromEnv makes a client for the endpoint that the environment names. A server of one's own may need no key.
func FromEnv() (*Client, error) {
	if Configured() {
		return New(envEndpoint())
	}
	if api := os.Getenv(apiVariable); api != "" {
		wanted := envEndpoint().maker()
		return nil, fault.Setup("%s is %q, and there is no key for that API; set %s or %s",
			apiVariable, api, wanted.keyVariable, wanted.addressVariable)
	}
	return nil, fault.Setup("there is no key for a model; set OPENAI_API_KEY or ANTHROPIC_API_KEY, " +
		"or OPENAI_BASE_URL for a server that needs none, or choose a --model-profile")
}

// DefaultName returns the model to ask at the environment's endpoint, if the user names none.
func DefaultName() string {
	e := envEndpoint()
	if e.isAt(anthropicMaker) {
		return anthropicMaker.model
	}
	return e.maker().model
}

// SetEnv makes an endpoint the one that the environment names.
func SetEnv(e Endpoint) error {
	return errors.Join(
		os.Setenv(e.maker().addressVariable, e.Address),
		os.Setenv(KeyNameVariable, e.KeyVariable),
		os.Setenv(apiVariable, e.api()),
	)
}
