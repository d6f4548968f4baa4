package bind

import (
	"encoding/binary"
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

// setTime stores a timestamp, date or instant in *p, or fails if it is malformed.
func setTime(p *time.Time, v *keycodec.Value) error {
	*p = v.Time()
	if p.IsZero() {
		return v.Check()
	}
	return nil
}

// The functions below are the usual cases of keycodec.Value.Time, in parts small enough to be inlined in a loop.

func timestampTime(word uint64) time.Time { return time.UnixMilli(int64(word)).UTC() }

// instantNanos returns an instant's nanoseconds since 1970, if they fit a uint64: until the year 2554.
func instantNanos(b []byte) (nanos uint64, ok bool) {
	const length = 12
	const flippedSign = 1 << 31
	if len(b) != length {
		return 0, false
	}
	return binary.BigEndian.Uint64(b[4:]), binary.BigEndian.Uint32(b) == flippedSign
}

func nanosTime(nanos uint64) time.Time { return time.Unix(int64(nanos/1e9), int64(nanos%1e9)).UTC() }
