package env

import "time"

// The pauses between the tries of a call double within these bounds, and add up to
// about maxRetryTime.
const (
	firstPause   = time.Millisecond
	maxPause     = 128 * time.Millisecond
	maxRetryTime = 2 * time.Second
)

// retryTransient retries call, with exponential backoff, while it fails with an error that may be
// temporary. Only Windows has such errors.
func retryTransient(call func() error) error { return retry(call, isTransient, time.Sleep) }

// retry returns the first result of call that is not transient, or the last one after maxRetryTime.
func retry(call func() error, transient func(error) bool, sleep func(time.Duration)) error {
	var waited time.Duration
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		err := call()
		if err == nil || !transient(err) || waited >= maxRetryTime {
			return err
		}
		sleep(pause)
		waited += pause
	}
}
