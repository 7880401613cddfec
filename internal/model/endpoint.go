package model

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const (
	// AddressVariable holds the address of the endpoint.
	AddressVariable = "OPENAI_BASE_URL"
	// KeyNameVariable names the variable that holds the key, where that is not OPENAI_API_KEY.
	KeyNameVariable = "CODE_RESEARCHER_KEY_VARIABLE"
	// NoKey stands in place of a variable's name for a server that gets no key.
	NoKey = "none"

	usualKey     = "OPENAI_API_KEY"
	usualAddress = "https://api.openai.com/v1"
	// theAddress is what a message calls the address.
	theAddress = AddressVariable + " or the profile's base_url"
)

// Keys have small letters or dashes, so this also tells a name from a key that was put in its place.
var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// Endpoint says where a model is, and which variable holds its key. An empty address is OpenAI's.
type Endpoint struct {
	Address, KeyVariable string
}

// Client is the model at a process's own endpoint. It also keeps the clients of the profiles that runs have named.
type Client struct {
	Model
	// others holds a *Client for each name that Named was given.
	others sync.Map
}

// Configured reports whether the environment names a model's endpoint or key.
func Configured() bool {
	return cmp.Or(os.Getenv(usualKey), os.Getenv(AddressVariable), os.Getenv(KeyNameVariable)) != ""
}

// FromEnv makes a client for the endpoint that the environment names. A server of one's own may need no key.
func FromEnv() (*Client, error) {
	if !Configured() {
		return nil, fault.Setup("there is no key for a model; set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none, " +
			"or choose a --model-profile")
	}
	return New(Endpoint{Address: os.Getenv(AddressVariable), KeyVariable: os.Getenv(KeyNameVariable)})
}

// New makes a client, and is where an endpoint gets its provider.
// With no key variable, the key is OPENAI_API_KEY if that is set.
func New(at Endpoint) (*Client, error) {
	variable, key, err := at.key()
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(cmp.Or(BaseURL(at.Address), usualAddress))
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, fault.Setup("%s is not a URL; write it as http://localhost:11434/v1", theAddress)
	case address.Query().Has("api-version") || strings.HasSuffix(address.Host, ".azure.com") && address.Path == "":
		return nil, fault.Setup("Azure is reached at its v1 address; set %s to https://%s/openai/v1, and give the deployment as --model",
			theAddress, address.Host)
	}
	return &Client{Model: newChatModel(address, variable, key)}, nil
}

// BaseURL returns an address without what people copy along with it.
func BaseURL(address string) string {
	return strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(address), "/"), "/chat/completions")
}

func (at Endpoint) key() (variable, key string, err error) {
	variable = cmp.Or(strings.TrimPrefix(at.KeyVariable, "$"), usualKey)
	if variable == NoKey {
		return "the profile's key_variable", "", nil
	} else if !variableName.MatchString(variable) {
		return "", "", fault.Setup("key_variable is not the name of a variable; give one such as GEMINI_API_KEY, and never the key itself")
	}
	if key = strings.TrimSpace(os.Getenv(variable)); key == "" && at.KeyVariable != "" {
		return "", "", fault.Setup("there is no key for the model; set %s", variable)
	}
	return variable, key, nil
}

// Named returns the client of another endpoint, which find is asked for only until it has given one.
func (c *Client) Named(name string, find func() (Endpoint, error)) (*Client, error) {
	if other, ok := c.others.Load(name); ok {
		return other.(*Client), nil
	}
	at, err := find()
	if err != nil {
		return nil, err
	}
	other, err := New(at)
	if err == nil {
		c.others.Store(name, other)
	}
	return other, err
}
