package parquet

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
)

// A Writer does not write the values that are tested here. The tests of whole
// files are in package transfer.

func TestHalfFloats(t *testing.T) {
	for bits, want := range map[uint16]string{
		0x3c00: "1.0", 0xc100: "-2.5", 0x7bff: "65504.0", 0x0001: "5.9604645E-8", 0x8000: "-0.0", 0xfc00: "-Infinity", 0x7e00: "NaN",
	} {
		got, err := appendHalf(nil, parquet.FixedLenByteArrayValue(binary.LittleEndian.AppendUint16(nil, bits)))
		if string(got) != want || err != nil {
			t.Errorf("%#04x gives %s, %v; want %s", bits, got, err, want)
		}
	}
}

func TestJulianTime(t *testing.T) {
	const noon = uint64(12 * time.Hour)
	got := julianTime(deprecated.Int96{uint32(noon&0xffffffff) + 1, uint32(noon >> 32), 2_451_545})
	if want := time.Date(2000, 1, 1, 12, 0, 0, 1, time.UTC); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
