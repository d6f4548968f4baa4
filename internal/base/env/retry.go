package env

import "time"

// The pauses between the tries of a call double within these bounds, and add up to
// about patience.
const (
	firstPause   = time.Millisecond
	longestPause = 128 * time.Millisecond
	patience     = 2 * time.Second
)

// patiently makes a call on a name, again and again while the system's refusal may be a passing one.
func patiently(call func() error) error { return retry(call, isTransient, time.Sleep) }

// retry returns the first result of call that is not transient, or the last once its
// patience is spent.
func retry(call func() error, transient func(error) bool, sleep func(time.Duration)) error {
	var waited time.Duration
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := call()
		if err == nil || !transient(err) || waited >= patience {
			return err
		}
		sleep(pause)
		waited += pause
	}
}
