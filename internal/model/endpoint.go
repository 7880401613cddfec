package model

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const (
	// AddressVariable holds the address of the endpoint.
	AddressVariable = "OPENAI_BASE_URL"
	// KeyNameVariable names the variable that holds the key, where that is not OPENAI_API_KEY.
	KeyNameVariable = "CODE_RESEARCHER_KEY_VARIABLE"
	// NoKey stands in place of a variable's name for a server that gets no key.
	NoKey = "none"

	defaultKeyVariable = "OPENAI_API_KEY"
	defaultAddress     = "https://api.openai.com/v1"
	// addressSetting is how a message names the place where the address is set.
	addressSetting = AddressVariable + " or the profile's base_url"
)

// variableName also tells a name from a key that was put in its place, since keys have small letters or dashes.
var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// Endpoint says where a model is, and which variable holds its key. An empty address is OpenAI's.
type Endpoint struct {
	Address, KeyVariable string
}

// Configured reports whether the environment names a model's endpoint or key.
func Configured() bool {
	return cmp.Or(os.Getenv(defaultKeyVariable), os.Getenv(AddressVariable), os.Getenv(KeyNameVariable)) != ""
}

// FromEnv makes a client for the endpoint that the environment names. A server of one's own may need no key.
func FromEnv() (*Client, error) {
	if !Configured() {
		return nil, fault.Setup("there is no key for a model; " +
			"set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none, or choose a --model-profile")
	}
	return New(Endpoint{Address: os.Getenv(AddressVariable), KeyVariable: os.Getenv(KeyNameVariable)})
}

// New makes a client, and is where an endpoint gets its provider.
// With no key variable, the key is OPENAI_API_KEY if that is set.
func New(endpoint Endpoint) (*Client, error) {
	key, err := endpoint.key()
	if err != nil {
		return nil, err
	}
	address, err := endpoint.url()
	if err != nil {
		return nil, err
	}
	server := openAIServer{address: address.String(), key: key}
	if isOpenAI(address) {
		server.safetyID = safetyIdentifier(machineIDFile, os.Getuid(), key)
	}
	return &Client{api: chatAPI{server}, key: key, host: address.Host, addressSetting: addressSetting}, nil
}

// BaseURL returns an address without what people copy along with it.
func BaseURL(address string) string {
	return strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(address), "/"), "/chat/completions")
}

func (e Endpoint) url() (*url.URL, error) {
	address, err := url.Parse(cmp.Or(BaseURL(e.Address), defaultAddress))
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, fault.Setup("%s is not a URL; write it as http://localhost:11434/v1", addressSetting)
	}
	isBareAzure := strings.HasSuffix(address.Host, ".azure.com") && address.Path == ""
	if isBareAzure || address.Query().Has("api-version") {
		return nil, fault.Setup("Azure is reached at its v1 address; set %s to https://%s/openai/v1, "+
			"and give the deployment as --model", addressSetting, address.Host)
	}
	return address, nil
}

func (e Endpoint) key() (apiKey, error) {
	variable := cmp.Or(strings.TrimPrefix(e.KeyVariable, "$"), defaultKeyVariable)
	if variable == NoKey {
		return apiKey{setting: "the profile's key_variable"}, nil
	}
	if !variableName.MatchString(variable) {
		return apiKey{}, fault.Setup("key_variable is not the name of a variable; " +
			"give one such as GEMINI_API_KEY, and never the key itself")
	}
	value := strings.TrimSpace(os.Getenv(variable))
	if value == "" && e.KeyVariable != "" {
		return apiKey{}, fault.Setup("there is no key for the model; set %s", variable)
	}
	return apiKey{value: value, setting: variable}, nil
}
