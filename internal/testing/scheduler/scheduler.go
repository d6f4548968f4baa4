// Package scheduler runs parallel tasks one at a time, and switches among them at random but from a seed.
// It implements env.Scheduler, so a simulation can interleave work that is parallel in production, and
// replay the same interleaving.
package scheduler

import (
	"iter"
	"math/rand/v2"
	"slices"
)

// Seeded is an env.Scheduler. One goroutine drives it, and its tasks are coroutines of that one.
type Seeded struct {
	rand *rand.Rand
	// suspend suspends the task that is running. It is nil if none is, or within Atomically.
	suspend func()
	// Switches counts how often one task was suspended and another went on.
	Switches int
}

// New returns a scheduler.
func New(seed uint64) *Seeded { return &Seeded{rand: rand.New(rand.NewPCG(seed, 1<<62))} }

// Parallel runs the tasks to their ends, beginning with task zero. If it is called by a task, only the new
// tasks take turns until it returns.
func (s *Seeded) Parallel(tasks int, task func(i int)) {
	outer := s.suspend
	defer func() { s.suspend = outer }()
	var resumes []func() (struct{}, bool)
	for i := range tasks {
		resume, _ := iter.Pull(func(yield func(struct{}) bool) {
			var suspend func()
			suspend = func() {
				yield(struct{}{})
				s.suspend = suspend
			}
			s.suspend = suspend
			task(i)
		})
		resumes = append(resumes, resume)
	}
	for next := 0; len(resumes) > 0; {
		last := next
		_, suspended := resumes[last]()
		if !suspended {
			resumes = slices.Delete(resumes, last, last+1)
		}
		next = s.rand.IntN(max(len(resumes), 1))
		if suspended && next != last {
			s.Switches++
		}
	}
}

// Switch lets any task of the innermost Parallel go on.
func (s *Seeded) Switch() {
	if s.suspend != nil {
		s.suspend()
	}
}

// Atomically calls fn, and does not switch away from it.
func (s *Seeded) Atomically(fn func()) {
	outer := s.suspend
	defer func() { s.suspend = outer }()
	s.suspend = nil
	fn()
}
