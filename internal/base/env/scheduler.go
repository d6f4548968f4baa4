package env

import "sync"

// Scheduler stands in for Go's in a simulation. It runs one task at a time and chooses the next
// from a seed, so work that is parallel in production takes turns in a way that can be replayed.
type Scheduler interface {
	// Parallel is Env.Parallel.
	Parallel(tasks int, task func(i int))
	// Switch may suspend the calling task and run others.
	Switch()
}

// WithScheduler returns e with a simulated scheduler.
func (e Env) WithScheduler(s Scheduler) Env {
	e.scheduler = s
	return e
}

// Parallel calls task concurrently with each number below tasks, and waits for all the calls.
func (e Env) Parallel(tasks int, task func(i int)) {
	if e.scheduler != nil {
		e.scheduler.Parallel(tasks, task)
		return
	}
	var others sync.WaitGroup
	for i := 1; i < tasks; i++ {
		others.Go(func() { task(i) })
	}
	if tasks > 0 {
		task(0)
	}
	others.Wait()
}

// Switch marks a point at which a simulated scheduler may run another task, and reports whether
// there is such a scheduler. A task that waits for another must then poll, and not block.
func (e Env) Switch() (simulated bool) {
	if e.scheduler == nil {
		return false
	}
	e.scheduler.Switch()
	return true
}
