package bind

import (
	"fmt"
	"math/big"

	"github.com/ringstone/ringstone/keycodec"
)

// maxFloatBits bounds the bits on either side of a big.Float's point, since its digits take more than linear time.
const maxFloatBits = 1 << 16

// decimalOf returns the decimal that is exactly f. The shorter text that MarshalText gives reads back as
// another number, unless the reader knows f's precision.
func decimalOf(f *big.Float) (keycodec.Value, error) {
	exponent := int64(f.MantExp(nil))
	fractionBits := max(int64(f.MinPrec())-exponent, 0) // each takes one decimal place
	if f.IsInf() || exponent > maxFloatBits || fractionBits > maxFloatBits {
		return keycodec.Value{}, fmt.Errorf("%w for decimal: the big.Float is infinite, or has over %d bits on one side of its point",
			keycodec.ErrBadValue, maxFloatBits)
	}
	return keycodec.Decimal.ValueOf(f.Text('f', int(fractionBits)))
}

// setBigFloat sets *p to a decimal, with the precision that it needs and at least 64 bits.
func setBigFloat(p *big.Float, v *keycodec.Value) error {
	*p = big.Float{}
	if v.IsNull() {
		return nil
	}
	exact, ok := new(big.Rat).SetString(v.String())
	if !ok || p.SetRat(exact).Acc() != big.Exact {
		return fmt.Errorf("%w: the stored decimal %.40s would be rounded in a big.Float", keycodec.ErrBadValue, v.String())
	}
	return nil
}
