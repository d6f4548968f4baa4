package bind

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// A Vector is one column of some consecutive rows.
type Vector struct {
	Kind keycodec.Kind
	// Repeated means that every row has the value Value, which may be null, and
	// that the slices are unused. A partition key or a static column is like that.
	Repeated bool
	Value    keycodec.Value

	States []row.State // row i is null unless States[i] == row.Live; nil if no row is null
	Words  []uint64    // if Kind.IsWord(); the element of a null row is arbitrary
	Bytes  [][]byte    // otherwise; the element of a null row is arbitrary and must not be read
}

// At returns the value of row i, which shares the vector's bytes.
func (v *Vector) At(i int) keycodec.Value {
	switch {
	case v.Repeated:
		return v.Value
	case v.States != nil && v.States[i] != row.Live:
		return keycodec.Value{}
	case v.Kind.IsWord():
		return keycodec.FromWord(v.Kind, v.Words[i])
	}
	return keycodec.FromBytes(v.Kind, v.Bytes[i])
}

// gather makes v hold the rows of from, among its first n, that are not null.
func (v *Vector) gather(from *Vector, n int) {
	v.Kind = from.Kind
	if from.Kind.IsWord() {
		v.Words = appendLive(v.Words[:0], from.Words, from.States[:n])
	} else {
		v.Bytes = appendLive(v.Bytes[:0], from.Bytes, from.States[:n])
	}
}

// release lets go of the bytes that v borrowed, and keeps its room.
func (v *Vector) release() {
	clear(v.Bytes)
	v.Bytes = v.Bytes[:0]
}

func appendLive[T any](to, from []T, states []row.State) []T {
	for i, state := range states {
		if state == row.Live {
			to = append(to, from[i])
		}
	}
	return to
}
