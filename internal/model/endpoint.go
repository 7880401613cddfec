package model

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

// NoKey stands in place of a variable's name for a server that gets no key.
const NoKey = "none"

const (
	apiChat      = "chat"
	apiResponses = "responses"
	apiAnthropic = "anthropic"

	anthropicKeyPrefix = "sk-ant-"
)

var (
	apis = []string{apiChat, apiResponses, apiAnthropic}
	// variableName also tells a name from a key that was put in its place, since keys have small letters or dashes.
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	route        = regexp.MustCompile(`/(chat/completions|responses|messages)$`)
)

// Endpoint says where a model is, and which variable holds its key. Both default to those of the API's maker.
type Endpoint struct {
	Address, KeyVariable string
	// API is "chat", "responses" or "anthropic". If it is empty, OpenAI's own address has "responses",
	// Anthropic's has "anthropic", and any other has "chat".
	API string
}

// New makes a client, and is where an endpoint gets its API.
func New(endpoint Endpoint) (*Client, error) {
	if !slices.Contains(apis, endpoint.api()) {
		return nil, fault.Setup("%s or the profile's api is %q, which is no API; %s",
			apiVariable, endpoint.API, text.Suggest(endpoint.API, apis))
	}
	key, err := endpoint.key()
	if err != nil {
		return nil, err
	}
	address, err := endpoint.url()
	if err != nil {
		return nil, err
	}
	client := &Client{key: key, host: address.Host, addressSetting: endpoint.maker().addressSetting()}
	server := openAIServer{address: address.String(), key: key}
	if endpoint.isAt(openAIMaker) {
		server.safetyID = safetyIdentifier(machineIDFile, os.Getuid(), key)
	}
	switch endpoint.api() {
	case apiAnthropic:
		client.api = anthropicAPI{address: strings.TrimSuffix(address.String(), "/v1"), key: key}
	case apiResponses:
		client.api = responsesAPI{server}
	default:
		client.api = chatAPI{server}
	}
	return client, nil
}

// BaseURL returns an address without what people copy along with it.
func BaseURL(address string) string {
	return route.ReplaceAllString(strings.TrimRight(strings.TrimSpace(address), "/"), "")
}

func (e Endpoint) api() string {
	hasAddress := BaseURL(e.Address) != ""
	switch {
	case e.API != "":
		return e.API
	case isMakersHost(e.Address, anthropicMaker), !hasAddress && e.keyName() == anthropicMaker.keyVariable:
		return apiAnthropic
	case isMakersHost(e.Address, openAIMaker), !hasAddress:
		return apiResponses
	}
	return apiChat
}

func (e Endpoint) maker() maker {
	if e.api() == apiAnthropic {
		return anthropicMaker
	}
	return openAIMaker
}

func (e Endpoint) address() string { return cmp.Or(BaseURL(e.Address), e.maker().address) }

// isAt reports whether the endpoint is a maker's own.
func (e Endpoint) isAt(m maker) bool { return isMakersHost(e.address(), m) }

// isMakersHost reports whether an address is a maker's own, in any region.
func isMakersHost(address string, m maker) bool {
	return strings.HasSuffix("."+hostname(address), "."+hostname(m.address))
}

func hostname(address string) string {
	parsed, err := url.Parse(BaseURL(address))
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Hostname())
}

func (e Endpoint) url() (*url.URL, error) {
	setting := e.maker().addressSetting()
	address, err := url.Parse(e.address())
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, fault.Setup("%s is not a URL; write it as http://localhost:11434/v1", setting)
	}
	isBareAzure := strings.HasSuffix(address.Host, ".azure.com") && address.Path == ""
	if isBareAzure || address.Query().Has("api-version") {
		return nil, fault.Setup("Azure is reached at its v1 address; set %s to https://%s/openai/v1, "+
			"and give the deployment as --model", setting, address.Host)
	}
	return address, nil
}

func (e Endpoint) keyName() string { return strings.TrimPrefix(e.KeyVariable, "$") }

func (e Endpoint) key() (apiKey, error) {
	variable := cmp.Or(e.keyName(), e.maker().keyVariable)
	if variable == NoKey {
		return apiKey{setting: "the profile's key_variable"}, nil
	}
	if !variableName.MatchString(variable) {
		return apiKey{}, fault.Setup("key_variable is not the name of a variable; " +
			"give one such as GEMINI_API_KEY, and never the key itself")
	}
	key := apiKey{value: strings.TrimSpace(os.Getenv(variable)), setting: variable}
	if key.value == "" && e.KeyVariable != "" {
		return apiKey{}, fault.Setup("there is no key for the model; set %s", variable)
	}
	if e.isOtherMakers(key) {
		return apiKey{}, fault.Setup("the key in %s is another provider's, so it is not sent to %s; "+
			"use that provider's address, or another key", variable, hostname(e.address()))
	}
	return key, nil
}

// isOtherMakers reports a key of OpenAI's on its way to Anthropic, or the reverse.
// OPENAI_API_KEY may hold a key of Anthropic's, for its OpenAI-style address.
func (e Endpoint) isOtherMakers(key apiKey) bool {
	isAnthropics := key.setting == anthropicMaker.keyVariable || strings.HasPrefix(key.value, anthropicKeyPrefix)
	isOpenAIs := key.setting == openAIMaker.keyVariable && key.value != "" && !isAnthropics
	return (isAnthropics && e.isAt(openAIMaker)) || (isOpenAIs && e.isAt(anthropicMaker))
}
