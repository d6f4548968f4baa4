package workload

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"
)

// moveToCore puts this thread on the core that a round uses, since each virtual core drifts by itself.
// It leaves the thread free to move again, because a pinned one would hinder the engine's other goroutines.
func moveToCore(round int) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed, chosen unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	chosen.Set(cores[max(round, 0)%len(cores)])
	return errors.Join(unix.SchedSetaffinity(0, &chosen), unix.SchedSetaffinity(0, &allowed))
}
