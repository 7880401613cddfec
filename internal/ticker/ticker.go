// Package ticker repeats a call in the background.
package ticker

import "time"

// Start calls tick after each interval. No call is under way, or made, once stop has returned.
func Start(interval time.Duration, tick func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(interval):
				tick()
			}
		}
	}()
	return func() { done <- struct{}{} }
}
