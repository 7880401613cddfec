package model

import (
	"regexp"
	"strings"
)

// This file has all the names of models in the program. Each default is its maker's current model for work on code.
const (
	defaultOpenAIModel    = "gpt-6.1-sol"
	defaultAnthropicModel = "claude-sonnet-5-5"
)

var (
	openAIName    = regexp.MustCompile(`^(gpt-\d|o\d)`)
	anthropicName = regexp.MustCompile(`^claude-`)
)

// isClaude also knows the names that gateways give to Anthropic's models.
func isClaude(name string) bool { return strings.Contains(strings.ToLower(name), "claude") }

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
