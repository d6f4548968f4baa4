package literal

import (
	"math"
	"slices"

	"github.com/ringstone/ringstone/keycodec"
)

// IntegerKinds are the kinds of whole numbers.
var IntegerKinds = []keycodec.Kind{
	keycodec.KindBigint, keycodec.KindInt, keycodec.KindSmallint, keycodec.KindTinyint, keycodec.KindUint64, keycodec.KindVarint,
}

// IsInteger reports whether k is among IntegerKinds.
func IsInteger(k keycodec.Kind) bool { return slices.Contains(IntegerKinds, k) }

// IsFloat reports whether k is float or double.
func IsFloat(k keycodec.Kind) bool { return k == keycodec.KindFloat || k == keycodec.KindDouble }

// IsNumber reports whether k is an integer, a decimal, a float or a double.
func IsNumber(k keycodec.Kind) bool { return IsFloat(k) || k == keycodec.KindDecimal || IsInteger(k) }

// IsText reports whether k is text or ascii.
func IsText(k keycodec.Kind) bool { return k == keycodec.KindText || k == keycodec.KindASCII }

// IsFinite is false only for a float or double that is NaN or infinite.
func IsFinite(v keycodec.Value) bool { return !math.IsNaN(v.Float64()) && !math.IsInf(v.Float64(), 0) }
