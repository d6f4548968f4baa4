package trial

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"
)

func cpuTime() (time.Duration, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}

// peakMemory returns the process's greatest resident size so far, in MiB.
func peakMemory() ([]float64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return nil, err
	}
	var kib float64
	_, rest, _ := strings.Cut(string(status), "\nVmHWM:")
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return nil, fmt.Errorf("VmHWM in /proc/self/status: %w", err)
	}
	return []float64{kib / 1024}, nil
}

// disk returns the size of the database's files, with or without its logs.
func (t *Trial) disk(logs bool) (total float64, err error) {
	entries, err := os.ReadDir(t.Dir)
	for _, entry := range entries {
		info, statErr := entry.Info()
		if statErr == nil && (logs || !t.Engine.IsLog(entry.Name())) {
			total += float64(info.Size())
		} else if !errors.Is(statErr, fs.ErrNotExist) { // engines remove files in the background
			err = errors.Join(err, statErr)
		}
	}
	return total, err
}

// watch calls sample at every tick while work runs, and once more after it.
func watch(tick time.Duration, sample, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return errors.Join(err, sample())
		case <-ticker.C:
			if err := sample(); err != nil {
				return errors.Join(err, <-done)
			}
		}
	}
}

// diskDuring returns the mean and the greatest size of the tables' files while work runs.
func (t *Trial) diskDuring(work func() error) (mean, peak float64, err error) {
	var sum, samples float64
	err = watch(10*time.Millisecond, func() error {
		size, err := t.disk(false)
		sum += size
		samples++
		peak = max(peak, size)
		return err
	}, work)
	return sum / samples, peak, err
}
