// Package doctor tries out what the product needs of a machine, and says how to cure what fails.
package doctor

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/code-researcher/code-researcher/internal/text"
)

// Need says what cannot be done without the thing checked.
type Need string

// The needs.
const (
	Required Need = "required"
	ForFix   Need = "for-fix"
	Kernels  Need = "for-kernels"
	Optional Need = "optional"
)

// checkTimeout is long enough for a local model to load.
const checkTimeout = 2 * time.Minute

// Check is one thing to try.
type Check struct {
	Name string
	Need Need
	// Try says what it found. An error of the form "cause; cure" overrides Cure.
	Try  func(context.Context) (string, error)
	Cure string
}

// Finding is how a check went. One that failed has a cure.
type Finding struct {
	Name   string `json:"name"`
	Need   Need   `json:"need"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Cure   string `json:"cure,omitempty"`
}

// Findings are in the order of their checks.
type Findings []Finding

// Lacking names the failed checks that have one of the needs.
func (all Findings) Lacking(needs ...Need) []string {
	var names []string
	for _, finding := range all {
		if !finding.OK && slices.Contains(needs, finding.Need) {
			names = append(names, finding.Name)
		}
	}
	return names
}

// Run runs the checks side by side.
func Run(ctx context.Context, checks []Check) Findings {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	findings := make(Findings, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { findings[i] = check.run(ctx) })
	}
	running.Wait()
	return findings
}

func (c Check) run(ctx context.Context) Finding {
	const maxDetail = 500
	detail, err := c.Try(ctx)
	if err == nil {
		return Finding{Name: c.Name, Need: c.Need, OK: true, Detail: text.Line(detail, maxDetail)}
	}
	cause := err.Error()
	cure := c.Cure
	if i := strings.LastIndex(cause, "; "); i >= 0 {
		cure = text.Line(cause[i+len("; "):], maxDetail)
		cause = cause[:i]
	}
	return Finding{Name: c.Name, Need: c.Need, Detail: text.Line(cause, maxDetail), Cure: cure}
}
