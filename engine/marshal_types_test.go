//go:build !race

// These tests bind many types, which is slow to compile, and start no goroutine for the race detector to watch.

package engine_test

import (
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
)

// The named types with which marshaled columns are tested.
type (
	// masked keeps only its last two characters.
	masked string
	// tagged is stored behind "t:". Its methods have pointer receivers, and Value changes its own.
	tagged string
	// hexBytes is stored as text.
	hexBytes []byte
	// weekday is stored as its name, and has none for zero.
	weekday int8
	// tenths is stored as ten times itself, and -1 as null.
	tenths int32
	// joined is stored as one string.
	joined []string
	// moody fails in the way that its value names.
	moody string
	// salted is stored differently each time.
	salted string
	// textID has methods, and is a UUID all the same.
	textID [16]byte

	onlyMarshals   string
	onlyValues     string
	onlyUnmarshals string
	namedNumber    int
)

func (m masked) MarshalText() ([]byte, error) { return []byte("**" + m[max(len(m)-2, 0):]), nil }
func (m *masked) UnmarshalText(text []byte) error {
	*m = masked(text)
	return nil
}

func (t *tagged) Value() (driver.Value, error) {
	*t = "t:" + *t
	return string(*t), nil
}

func (t *tagged) Scan(src any) error {
	*t = tagged(src.(string)[2:]) // which panics for null
	return nil
}

func (h hexBytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }
func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

var weekdays = []string{1: "mon", 2: "tue", 3: "fri"}

func (w weekday) Value() (driver.Value, error) {
	if w == 0 {
		return nil, errStop
	}
	return weekdays[w], nil
}

func (w *weekday) Scan(src any) error {
	for i, name := range weekdays {
		if src == name {
			*w = weekday(i)
			return nil
		}
	}
	return errStop
}

func (t tenths) Value() (driver.Value, error) {
	if t == -1 {
		return nil, nil
	}
	return int64(t) * 10, nil
}

func (t *tenths) Scan(src any) error {
	*t = -1
	if src != nil {
		*t = tenths(src.(int64) / 10)
	}
	return nil
}

func (j joined) Value() (driver.Value, error) { return []byte(strings.Join(j, ",")), nil }
func (j *joined) Scan(src any) error {
	*j = strings.Split(string(src.([]byte)), ",")
	return nil
}

func (m moody) MarshalText() ([]byte, error) {
	switch m {
	case "fails":
		return nil, errStop
	case "panics":
		panic("in a mood")
	}
	return []byte(m), nil
}

func (m *moody) UnmarshalText(text []byte) error {
	if string(text) == "unreadable" {
		return errStop
	}
	*m = moody(text)
	return nil
}

var salt atomic.Int64

func (s salted) MarshalText() ([]byte, error) { return fmt.Append(nil, salt.Add(1), ":", s), nil }
func (s *salted) UnmarshalText(text []byte) error {
	_, plain, _ := strings.Cut(string(text), ":")
	*s = salted(plain)
	return nil
}

func (textID) MarshalText() ([]byte, error)        { return nil, errors.ErrUnsupported }
func (*textID) UnmarshalText([]byte) error         { return errors.ErrUnsupported }
func (onlyMarshals) MarshalText() ([]byte, error)  { return []byte("***"), nil }
func (onlyValues) Value() (driver.Value, error)    { return "***", nil }
func (*onlyUnmarshals) UnmarshalText([]byte) error { return errors.ErrUnsupported }
func (namedNumber) MarshalText() ([]byte, error)   { return []byte("name"), nil }
