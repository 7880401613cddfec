package validator

import (
	"fmt"
	"sync"
	"time"

	"github.com/code-researcher/code-researcher/internal/ticker"
)

// progressInterval is the longest that a user is left without a word. It is a variable so that tests can be quick.
var progressInterval = 20 * time.Second

// progress says at each interval what a long call is doing. A call that ends sooner says nothing.
type progress struct {
	stop func()

	mu     sync.Mutex
	status string
}

// startProgress calls report, which may be nil, until stop has returned.
func startProgress(report func(line string)) *progress {
	p := &progress{stop: func() {}, status: "reading the patch"}
	if report == nil {
		return p
	}
	begin := time.Now()
	p.stop = ticker.Start(progressInterval, func() {
		report(fmt.Sprintf("Still %s (%s so far).", p.get(), time.Since(begin).Round(time.Second)))
	})
	return p
}

// set takes the words that follow "Still".
func (p *progress) set(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = fmt.Sprintf(format, args...)
}

func (p *progress) get() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}
