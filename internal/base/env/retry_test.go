package env

import (
	"errors"
	"testing"
	"time"
)

func TestRetryWaitsOnlyForTransientErrors(t *testing.T) {
	busy := errors.New("busy")
	broken := errors.New("broken")
	for name, test := range map[string]struct {
		results []error // the last is repeated
		want    error
		// The time slept is within these.
		minSleep, maxSleep time.Duration
	}{
		"success":          {[]error{nil}, nil, 0, 0},
		"failure":          {[]error{broken, nil}, broken, 0, 0},
		"busy for a while": {[]error{busy, busy, nil}, nil, 3 * firstPause, 3 * firstPause},
		"busy, then fails": {[]error{busy, broken, nil}, broken, firstPause, firstPause},
		"busy for ever":    {[]error{busy}, busy, maxRetryTime, maxRetryTime + maxPause},
	} {
		var calls int
		var slept time.Duration
		call := func() error {
			calls++
			return test.results[min(calls, len(test.results))-1]
		}
		err := retry(call, func(err error) bool { return errors.Is(err, busy) }, func(d time.Duration) { slept += d })
		if !errors.Is(err, test.want) || slept < test.minSleep || slept > test.maxSleep {
			t.Errorf("%s: got %v after %d calls and %v", name, err, calls, slept)
		}
	}
}
