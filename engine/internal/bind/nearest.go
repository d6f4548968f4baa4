package bind

import (
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

// A Side says where a bound lies relative to a value of its column. No other value of the
// column lies between the two.
type Side int8

// The sides, in the ascending order of values.
const (
	Below Side = iota - 1
	Equal
	Above
)

// Nearest places a bound that [keycodec.AppendValue] refused for a column of kind k. It
// returns a neighbouring value, and the side of it on which the bound lies. Text sorts as
// bytes, so a string that is not valid in its column comes back whole, as an Equal blob.
// Nearest returns null if the bound cannot be compared with the column's values.
func Nearest(k keycodec.Kind, bound any) (keycodec.Value, Side) {
	// As in AppendValue, nothing here may let bound escape.
	switch x := bound.(type) {
	case time.Time:
		return nearestTime(k, x)
	case *time.Time:
		if x != nil {
			return nearestTime(k, *x)
		}
	case *big.Int:
		if x != nil {
			return nearestInteger(k, new(big.Int).Set(x))
		}
	}
	v := reflect.Indirect(reflect.ValueOf(bound))
	switch {
	case k == keycodec.KindTime && v.Kind() == reflect.Int64 && v.Type() != reflect.TypeFor[int64]():
		return endOfRange(k, v.Int() < 0)
	case v.CanInt():
		return nearestInteger(k, big.NewInt(v.Int()))
	case v.CanUint():
		return nearestInteger(k, new(big.Int).SetUint64(v.Uint()))
	case v.CanFloat() && !math.IsNaN(v.Float()):
		return nearestFloat(k, big.NewFloat(v.Float()))
	case isText(k) && v.Kind() == reflect.String:
		return keycodec.FromBytes(keycodec.KindBlob, append([]byte(nil), v.String()...)), Equal
	case isText(k) && v.IsValid() && isBytes(v.Type()):
		return keycodec.FromBytes(keycodec.KindBlob, append([]byte(nil), v.Bytes()...)), Equal
	}
	return keycodec.Value{}, Equal
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]()
}

func nearestTime(k keycodec.Kind, t time.Time) (keycodec.Value, Side) {
	var unit time.Duration
	switch k {
	case keycodec.KindTimestamp:
		unit = time.Millisecond
	case keycodec.KindDate:
		unit = 24 * time.Hour
	default:
		return keycodec.Value{}, Equal
	}
	floor, _, err := keycodec.AppendValue(nil, k, t.Truncate(unit))
	if err != nil {
		return endOfRange(k, t.Before(time.Time{}))
	}
	return floor, Above
}

func nearestInteger(k keycodec.Kind, n *big.Int) (keycodec.Value, Side) {
	switch k {
	case keycodec.KindTinyint, keycodec.KindSmallint, keycodec.KindInt, keycodec.KindBigint, keycodec.KindUint64:
		return endOfRange(k, n.Sign() < 0)
	}
	return nearestFloat(k, new(big.Float).SetInt(n))
}

func nearestFloat(k keycodec.Kind, exact *big.Float) (keycodec.Value, Side) {
	// An accuracy is the side of the exact number on which the rounded one lies.
	switch k {
	case keycodec.KindFloat:
		rounded, accuracy := exact.Float32()
		return keycodec.FromWord(k, uint64(math.Float32bits(rounded))), Side(-accuracy)
	case keycodec.KindDouble:
		rounded, accuracy := exact.Float64()
		return keycodec.FromWord(k, math.Float64bits(rounded)), Side(-accuracy)
	}
	return keycodec.Value{}, Equal
}

// endOfRange places a bound that is below, or else above, every value of kind k.
func endOfRange(k keycodec.Kind, below bool) (keycodec.Value, Side) {
	minWord, maxWord := wordRange(k)
	switch k {
	case keycodec.KindUint64:
		maxWord = -1 // as a word, every bit
	case keycodec.KindTimestamp:
		minWord, maxWord = math.MinInt64, math.MaxInt64
	case keycodec.KindDate:
		minWord, maxWord = 0, math.MaxUint32
	}
	if below {
		return keycodec.FromWord(k, uint64(minWord)), Below
	}
	return keycodec.FromWord(k, uint64(maxWord)), Above
}
