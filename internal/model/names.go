package model

import "regexp"

// These are the only names of models in the program. Each is its maker's current model for work on code.
const (
	defaultOpenAIModel    = "gpt-6.1-sol"
	defaultAnthropicModel = "claude-sonnet-5-5"
)

var (
	openAIName    = regexp.MustCompile(`^(gpt-\d|o\d)`)
	anthropicName = regexp.MustCompile(`^claude-`)
)

// successor returns the current model of a name's maker. It is empty if we know of no other.
func successor(name string) string {
	switch {
	case name == defaultOpenAIModel, name == defaultAnthropicModel:
		return ""
	case openAIName.MatchString(name):
		return defaultOpenAIModel
	case anthropicName.MatchString(name):
		return defaultAnthropicModel
	}
	return ""
}
