package ingest

// stage is a stage of a pipeline. It runs one task at a time, beside the goroutine that starts them.
type stage struct {
	// inline runs each task on the goroutine that starts it, which makes a history repeatable.
	inline bool
	done   chan error // of the task under way, or nil
	err    error      // the first that a task has returned
}

// start runs a task, unless an earlier one has failed. The caller must have waited for the last.
func (s *stage) start(task func() error) {
	switch {
	case s.err != nil:
	case s.inline:
		s.err = task()
	default:
		done := make(chan error, 1)
		s.done = done
		go func() { done <- task() }()
	}
}

// wait waits for the task under way, and returns the first error of any task.
func (s *stage) wait() error {
	if s.done != nil {
		s.err = <-s.done
		s.done = nil
	}
	return s.err
}
