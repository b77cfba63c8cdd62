// Package poll repeats a check until its condition holds.
package poll

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// AssertionError reports a condition that does not hold. Unlike any other error,
// it implies that the lab itself worked.
type AssertionError struct {
	Expected, Actual string
}

func (e *AssertionError) Error() string {
	actual := strings.TrimSpace(e.Actual)
	if strings.Contains(actual, "\n") {
		actual = "\n  " + strings.ReplaceAll(actual, "\n", "\n  ")
	}
	return fmt.Sprintf("expected: %s\nactual:   %s", e.Expected, actual)
}

// ScaleFunc multiplies a timeout or an interval to suit the slowest node of a lab.
type ScaleFunc func(time.Duration) time.Duration

// Until repeats check while it returns an *AssertionError. When ctx ends, it returns
// the last such error, which is more informative than that of ctx.
func Until(ctx context.Context, scale ScaleFunc, check func(context.Context) error) error {
	var lastErr error
	firstStart := time.Now()
	for {
		start := time.Now()
		err := check(ctx)
		if err == nil || ctx.Err() == nil && !errors.As(err, new(*AssertionError)) {
			return err
		}
		if ctx.Err() == nil || lastErr == nil {
			lastErr = err
		}
		// A slow check also uses CPU that the node needs, so it is repeated less often.
		interval := max(scale(100*time.Millisecond), min(2*time.Since(start), scale(500*time.Millisecond)))
		// So is one that has failed for long. That delays its success by at most 5%.
		interval = max(interval, min(time.Since(firstStart)/20, scale(time.Second)))
		select {
		case <-ctx.Done():
			return lastErr
		case <-time.After(interval):
		}
	}
}
