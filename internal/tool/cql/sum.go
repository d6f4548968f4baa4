package cql

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/ringstone/ringstone/keycodec"
)

// floatSum sums or averages floats or doubles. It keeps what each addition rounds away,
// by Neumaier's method.
type floatSum struct {
	kind      keycodec.Kind
	average   bool
	sum, lost float64
	n         int64
}

func (s *floatSum) add(v keycodec.Value) error {
	if v.IsNull() {
		return nil
	}
	large := s.sum
	small := v.Float64()
	if math.Abs(large) < math.Abs(small) {
		large, small = small, large
	}
	s.sum = large + small
	s.n++
	s.lost += large - s.sum + small
	return nil
}

func (s *floatSum) result() (keycodec.Value, error) {
	total := s.sum
	if !math.IsInf(total, 0) {
		total += s.lost
	}
	if s.average && s.n > 0 {
		total /= float64(s.n)
	}
	if s.kind == keycodec.KindFloat {
		return keycodec.Float.ValueOf(float32(total))
	}
	return keycodec.Double.ValueOf(total)
}

// exactSum sums or averages integers, as a varint, or decimals. Its value is total over
// ten to the power of scale, which is the greatest that it has met.
type exactSum struct {
	kind        keycodec.Kind
	average     bool
	total, term big.Int
	scale, n    int64
}

// maxScaleShift bounds the digits by which two decimals' scales may differ. No decimal
// holds so many, and 1E+2000000000 + 1 would take gigabytes to find that out.
const maxScaleShift = 160_000

var errSumTooLong = errors.New("the sum has more digits than a decimal holds")

func (s *exactSum) add(v keycodec.Value) error {
	if err := v.Check(); err != nil {
		return err
	}
	var scale int64
	b := v.Bytes()
	switch v.Kind() {
	case keycodec.KindNull:
		return nil
	case keycodec.KindDecimal:
		scale = int64(int32(binary.BigEndian.Uint32(b)))
		setTwosComplement(&s.term, b[4:])
	case keycodec.KindVarint:
		setTwosComplement(&s.term, b)
	case keycodec.KindUint64:
		s.term.SetUint64(v.Word())
	default:
		s.term.SetInt64(v.Int64())
	}
	s.n++
	if s.n == 1 {
		s.scale = scale
	}
	if scale != s.scale {
		// Multiply the number with the smaller scale up to the larger one.
		coarser := &s.term
		shift := s.scale - scale
		if shift < 0 {
			coarser = &s.total
			shift = -shift
			s.scale = scale
		}
		if shift > maxScaleShift || coarser.BitLen() > 4*maxScaleShift {
			return errSumTooLong
		}
		coarser.Mul(coarser, new(big.Int).Exp(big.NewInt(10), big.NewInt(shift), nil))
	}
	s.total.Add(&s.total, &s.term)
	return nil
}

func setTwosComplement(n *big.Int, b []byte) {
	n.SetBytes(b)
	if b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
}

// result rounds an average as Cassandra does: integers toward zero, and decimals half to
// even, at the scale of the sum.
func (s *exactSum) result() (keycodec.Value, error) {
	total := &s.total
	if s.average && s.n > 0 {
		n := big.NewInt(s.n)
		rest := new(big.Int)
		total, _ = new(big.Int).QuoRem(total, n, rest)
		half := new(big.Int).Lsh(rest, 1).CmpAbs(n)
		tieAtOdd := half == 0 && total.Bit(0) == 1
		if s.kind == keycodec.KindDecimal && (half > 0 || tieAtOdd) {
			total.Add(total, big.NewInt(int64(rest.Sign())))
		}
	}
	if s.kind == keycodec.KindDecimal {
		return keycodec.Decimal.Parse(fmt.Sprintf("%dE%d", total, -s.scale))
	}
	return keycodec.Type(s.kind.String()).ValueOf(total)
}
