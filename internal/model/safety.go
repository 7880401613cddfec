package model

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
)

const (
	machineIDFile   = "/etc/machine-id"
	machineIDLength = 32

	// stoppedByAnthropic words a refusal that comes as a reply, with no message of its own.
	stoppedByAnthropic = "Anthropic's safeguards stopped the reply"
	filterCure         = "relax that filter, or choose another --model"
)

// policies are the refusals that no retry may follow. The first that matches counts.
var policies = []struct {
	refusal *regexp.Regexp
	cure    string
}{
	{
		regexp.MustCompile(`(?i)cyber_policy|cybersecurity risk|Trusted Access for Cyber`),
		"apply to OpenAI's Trusted Access for Cyber (https://chatgpt.com/cyber), or choose another --model",
	},
	{
		regexp.MustCompile(`(?i)Cyber Verification Program|` + stoppedByAnthropic),
		"apply to Anthropic's Cyber Verification Program, or choose another --model",
	},
	{regexp.MustCompile(`(?i)identifier[_ ]blocked`), "OpenAI has blocked this user, so ask its support"},
	{regexp.MustCompile(`(?i)content_filter\b`), filterCure},
	{
		regexp.MustCompile(`(?i)bio_policy|policy_violation|violat\w+ [\w' ]{0,20}usage polic`),
		"ask the provider's support to review the refusal, or choose another --model",
	},
}

// policyCure returns what the user can do about a refusal under a safety policy. It is empty for any other message.
func policyCure(message string) string {
	for _, policy := range policies {
		if policy.refusal.MatchString(message) {
			return policy.cure
		}
	}
	return ""
}

// safetyIdentifier stands for one account on one machine, in the 64 characters that OpenAI allows.
// A plain hash of a name could be guessed, so this one is keyed with the machine's random id.
// Many containers have none, and there the API key serves.
func safetyIdentifier(idFile string, user int, key apiKey) string {
	content, err := os.ReadFile(idFile)
	secret := bytes.TrimSpace(content)
	if err != nil || len(secret) != machineIDLength {
		secret = []byte(key.value)
	}
	hash := hmac.New(sha256.New, secret)
	fmt.Fprintf(hash, "code-researcher safety identifier %d", user)
	return hex.EncodeToString(hash.Sum(nil))
}
