package workload

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/ringstone/ringstone/bench/internal/driver"
)

// waitUntilIdle waits for background work to end, and returns when it did. It watches the process's CPU time
// as well as DB.Busy, which may miss work or fall between two compactions.
func waitUntilIdle(db driver.DB) (time.Time, error) {
	const (
		tick    = 10 * time.Millisecond
		quiet   = 100 * time.Millisecond
		timeout = 10 * time.Minute
	)
	start := time.Now()
	idle := start
	for time.Since(idle) < quiet {
		if time.Since(start) > timeout {
			return idle, fmt.Errorf("still busy after %v", timeout)
		}
		busy := db.Busy()
		before, err1 := cpuTime()
		time.Sleep(tick)
		after, err2 := cpuTime()
		if err := errors.Join(err1, err2); err != nil {
			return idle, err
		}
		if busy || after-before > tick/4 {
			idle = time.Now()
		}
	}
	return idle, nil
}

func cpuTime() (time.Duration, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}

// procField returns the number after "name:" in a file under /proc/self.
func procField(file, name string) (n int64, err error) {
	text, err := os.ReadFile("/proc/self/" + file)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	if _, err := fmt.Sscan(rest, &n); err != nil {
		return 0, fmt.Errorf("%s in /proc/self/%s: %w", name, file, err)
	}
	return n, nil
}

func peakMiB() (float64, error) {
	kib, err := procField("status", "VmHWM")
	return float64(kib) / 1024, err
}

// resetPeak makes peakMiB start again from the memory now in use.
func resetPeak() error { return os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) }

func emptyDir(dir string) error { return errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)) }

// bytesWritten is the larger of two counts, since each misses something: wchar what is written
// through a mapping, and write_bytes what is overwritten before it reaches the disk.
func bytesWritten() (int64, error) {
	calls, err1 := procField("io", "wchar")
	pages, err2 := procField("io", "write_bytes")
	return max(calls, pages), errors.Join(err1, err2)
}

func bytesOnDisk(dir string, skip func(path string) bool) (total int64, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || skip(path) {
			return err
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			return nil // engines remove obsolete files in the background
		}
		if err == nil {
			total += sizeWithoutHoles(info)
		}
		return err
	})
	return total, err
}

// sizeWithoutHoles leaves out what a file only reserves, as Badger's value log does with 2 GiB.
func sizeWithoutHoles(info fs.FileInfo) int64 {
	const blockSize = 512
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return info.Size()
	}
	return min(info.Size(), stat.Blocks*blockSize)
}
