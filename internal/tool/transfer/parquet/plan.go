package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// Scan calls use with each row of a table, and returns the first error.
type Scan func(use func(engine.Row) error) error

// plan chooses the Parquet types for a table's columns. Parquet has none that holds every
// varint, decimal, instant or duration, so for those it scans the values first.
func plan(columns []engine.Column, scan Scan) (parts []*part, err error) {
	for _, c := range columns {
		parts = append(parts, newPart(literal.ShapeOf(c.Type)))
	}
	if !anyPart(parts, (*part).dependsOnValues) {
		return parts, nil
	}
	return parts, scan(func(row engine.Row) error {
		for i, v := range row {
			parts[i].observe(v)
		}
		return nil
	})
}

// part is a column, or the elements, keys, values or one field of a nested type within one.
type part struct {
	kind     keycodec.Kind
	shape    *literal.Shape
	children []*part // the elements, the keys and the values, or the fields

	asText   bool // some value does not fit Parquet's own type
	scale    int32
	hasScale bool // a decimal has been seen
}

func newPart(s *literal.Shape) *part {
	p := &part{kind: s.Kind, shape: s}
	if s.Key != nil {
		p.children = append(p.children, newPart(s.Key))
	}
	if s.Elem != nil {
		p.children = append(p.children, newPart(s.Elem))
	}
	for _, field := range s.Fields {
		p.children = append(p.children, newPart(field.Shape))
	}
	return p
}

// memberName returns the name in a group of field i of a struct or a tuple. Those of a tuple
// are _1, _2 and so on, as in Spark.
func memberName(s *literal.Shape, i int) string {
	return cmp.Or(s.Fields[i].Name, "_"+strconv.Itoa(i+1))
}

// anyPart reports whether test holds for one of parts, or for a part within one.
func anyPart(parts []*part, test func(*part) bool) bool {
	return slices.ContainsFunc(parts, func(p *part) bool { return test(p) || anyPart(p.children, test) })
}

func (p *part) dependsOnValues() bool {
	return p.kind == keycodec.KindVarint || p.kind == keycodec.KindDecimal || p.kind == keycodec.KindInstant || p.kind == keycodec.KindDuration
}

// The widest decimal that Spark and DuckDB read has so many digits, in so many bytes.
const decimalDigits, decimalBytes = 38, 16

var decimalLimit = new(big.Int).Exp(big.NewInt(10), big.NewInt(decimalDigits), nil)

func (p *part) observe(v keycodec.Value) {
	switch v.Kind() {
	case keycodec.KindInstant:
		if !time.Unix(0, v.Time().UnixNano()).Equal(v.Time()) {
			p.asText = true
		}
	case keycodec.KindVarint, keycodec.KindDecimal:
		scale, unscaled := splitDecimal(v)
		otherScale := p.hasScale && scale != p.scale
		if otherScale || scale < 0 || scale > decimalDigits || fromTwosComplement(unscaled).CmpAbs(decimalLimit) >= 0 {
			p.asText = true
		}
		p.scale = scale
		p.hasScale = true
	case keycodec.KindDuration:
		if !fitsInterval(v.Duration()) {
			p.asText = true
		}
	case keycodec.KindStruct, keycodec.KindTuple:
		for i, field := range v.Fields() {
			p.children[i].observe(field)
		}
	case keycodec.KindList, keycodec.KindSet, keycodec.KindMap:
		for element, value := range v.Elements() {
			p.children[0].observe(element)
			p.children[len(p.children)-1].observe(value)
		}
	}
}

// fitsInterval reports whether d is months, days and milliseconds of 32 bits, none negative.
func fitsInterval(d keycodec.CalendarDuration) bool {
	rest := time.Duration(d.Nanoseconds)
	return d.Months >= 0 && d.Days >= 0 && rest >= 0 && rest%time.Millisecond == 0 && rest.Milliseconds() <= math.MaxUint32
}

// splitDecimal returns the scale of a decimal or a varint, and its digits in two's complement.
func splitDecimal(v keycodec.Value) (scale int32, unscaled []byte) {
	if v.Kind() == keycodec.KindVarint {
		return 0, v.Bytes()
	}
	return int32(binary.BigEndian.Uint32(v.Bytes())), v.Bytes()[4:]
}

// plainNodes has the Parquet type for each kind that has always the same one.
var plainNodes = map[keycodec.Kind]parquet.Node{
	keycodec.KindASCII:     parquet.String(),
	keycodec.KindText:      parquet.String(),
	keycodec.KindInet:      parquet.String(),
	keycodec.KindBlob:      parquet.Leaf(parquet.ByteArrayType),
	keycodec.KindBoolean:   parquet.Leaf(parquet.BooleanType),
	keycodec.KindTinyint:   parquet.Int(8),
	keycodec.KindSmallint:  parquet.Int(16),
	keycodec.KindInt:       parquet.Int(32),
	keycodec.KindBigint:    parquet.Int(64),
	keycodec.KindUint64:    parquet.Uint(64),
	keycodec.KindFloat:     parquet.Leaf(parquet.FloatType),
	keycodec.KindDouble:    parquet.Leaf(parquet.DoubleType),
	keycodec.KindTimestamp: parquet.Timestamp(parquet.Millisecond),
	keycodec.KindDate:      parquet.Date(),
	keycodec.KindTime:      parquet.TimeAdjusted(parquet.Nanosecond, false),
	keycodec.KindUUID:      parquet.UUID(),
	keycodec.KindTimeUUID:  parquet.UUID(),
}

func (p *part) node() parquet.Node {
	if p.asText {
		return parquet.String()
	}
	switch p.kind {
	case keycodec.KindList, keycodec.KindSet, keycodec.KindVector:
		return parquet.List(p.children[0].node())
	case keycodec.KindStruct, keycodec.KindTuple:
		group := orderedGroup{Group: parquet.Group{}}
		for i, child := range p.children {
			group.add(memberName(p.shape, i), child.node())
		}
		return group
	case keycodec.KindDuration:
		return parquet.IntervalNode()
	case keycodec.KindMap:
		return parquet.Map(p.children[0].node(), p.children[1].node())
	case keycodec.KindVarint, keycodec.KindDecimal:
		return parquet.Decimal(int(p.scale), decimalDigits, parquet.FixedLenByteArrayType(decimalBytes))
	case keycodec.KindInstant:
		return parquet.Timestamp(parquet.Nanosecond)
	}
	return plainNodes[p.kind]
}

// physical returns a value that is not nested, as p's node stores it.
func (p *part) physical(v keycodec.Value) parquet.Value {
	if p.asText || p.kind == keycodec.KindInet {
		return parquet.ByteArrayValue(literal.Append(nil, v))
	}
	switch p.kind {
	case keycodec.KindBoolean:
		return parquet.BooleanValue(v.Bool())
	case keycodec.KindTinyint, keycodec.KindSmallint, keycodec.KindInt, keycodec.KindDate:
		return parquet.Int32Value(int32(v.Int64()))
	case keycodec.KindBigint, keycodec.KindUint64, keycodec.KindTimestamp, keycodec.KindTime:
		return parquet.Int64Value(int64(v.Word()))
	case keycodec.KindInstant:
		return parquet.Int64Value(v.Time().UnixNano())
	case keycodec.KindDuration:
		d := v.Duration()
		interval := binary.LittleEndian.AppendUint32(nil, uint32(d.Months))
		interval = binary.LittleEndian.AppendUint32(interval, uint32(d.Days))
		interval = binary.LittleEndian.AppendUint32(interval, uint32(time.Duration(d.Nanoseconds).Milliseconds()))
		return parquet.FixedLenByteArrayValue(interval)
	case keycodec.KindFloat:
		return parquet.FloatValue(math.Float32frombits(uint32(v.Word())))
	case keycodec.KindDouble:
		return parquet.DoubleValue(v.Float64())
	case keycodec.KindUUID, keycodec.KindTimeUUID:
		return parquet.FixedLenByteArrayValue(v.Bytes())
	case keycodec.KindVarint, keycodec.KindDecimal:
		_, unscaled := splitDecimal(v)
		sign := byte(int8(unscaled[0]) >> 7)
		padding := bytes.Repeat([]byte{sign}, decimalBytes-len(unscaled))
		return parquet.FixedLenByteArrayValue(append(padding, unscaled...))
	}
	return parquet.ByteArrayValue(v.Bytes())
}
