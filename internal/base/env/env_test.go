package env

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
)

func TestOnlyNewMakesAnEnv(t *testing.T) {
	if err := (Env{}).Check(); !errors.Is(err, errs.ErrInvalid) {
		t.Errorf("the zero Env: %v", err)
	}
	e := New(Memory(), func() time.Time { return time.Unix(3, 4000) })
	if err := e.Check(); err != nil || e.Now() != 3_000_004 {
		t.Errorf("Check = %v, Now = %d", err, e.Now())
	}
}

func TestWriteZerosFillsOnlyItsRange(t *testing.T) {
	const from, to, size = 3, 600_000, 600_005
	data := bytes.Repeat([]byte{1}, size)
	f := newMemoryFile("f", new(memoryData), true)
	_, err := f.WriteAt(data, 0)
	if err = errors.Join(err, writeZeros(f, from, to)); err != nil {
		t.Fatal(err)
	}
	clear(data[from:to])
	got := make([]byte, size)
	if _, err := f.ReadAt(got, 0); err != nil || !bytes.Equal(got, data) {
		t.Errorf("wrong bytes (%v)", err)
	}
}
