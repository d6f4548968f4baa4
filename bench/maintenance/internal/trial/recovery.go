package trial

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
)

// The databases that are killed, as shares of the 2 GiB archive. Each then takes
// 40 MiB more, which no engine's memtable is too small for.
var killed = []struct {
	name string
	size float64
}{{"small", 1.0 / 64}, {"large", 1.0 / 2}}

const unflushed = 40.0 / 2048

// archives returns the rows that one of the killed databases has in files, and the
// rows in its log, which overwrite or extend those.
func (t *Trial) archives(size float64) (base, tail *data.Set, err error) {
	base, err1 := data.New("archive", size*t.Scale)
	tail, err2 := data.New("archive", unflushed*t.Scale)
	return base, tail, errors.Join(err1, err2)
}

// Kill prepares the databases for Recovery, and unless it fails kills the process.
func (t *Trial) Kill() error {
	var finish []func() error
	for _, k := range killed {
		base, tail, err := t.archives(k.size)
		one := Trial{Engine: t.Engine, Dir: filepath.Join(t.Dir, k.name)}
		if err == nil {
			err = one.open(base, driver.Memory)
		}
		if err == nil {
			err = one.load(base)
		}
		one.config.Sync = true
		if err == nil {
			err = one.waitUntilIdle()
		}
		if err != nil {
			return err
		}
		finish = append(finish, func() error { return one.load(tail) })
	}
	// The logs are written last, since a database that is left idle flushes its own.
	for _, load := range finish {
		if err := load(); err != nil {
			return err
		}
	}
	return syscall.Kill(os.Getpid(), syscall.SIGKILL)
}

// Recovery returns the milliseconds to open the small and the large database and get
// the last row written, and their ratio.
func (t *Trial) Recovery() (took []float64, err error) {
	for _, k := range killed {
		_, tail, err := t.archives(k.size)
		if err != nil {
			return nil, err
		}
		var last data.Row
		tail.Fill(&last, tail.Partitions-1, tail.Size(0)-1)
		one := Trial{Engine: t.Engine, Dir: filepath.Join(t.Dir, k.name)}
		start := time.Now()
		if err := one.open(tail, driver.Memory); err != nil {
			return nil, err
		}
		err = one.session(driver.Hint{}, func(s driver.Session) error { return get(s, tail.Shape, &last) })
		took = append(took, time.Since(start).Seconds()*1000)
		if err := errors.Join(err, one.db.Close()); err != nil {
			return nil, err
		}
	}
	return append(took, took[1]/took[0]), nil
}
