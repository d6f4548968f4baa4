package keycodec

import (
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/keyframe"
)

// A Column is one column of a primary key.
type Column struct {
	Name       string // used only in errors
	Kind       Kind   // of its Type
	Type       Type   // needed only if Kind is nested; see Type.CanBeKey
	Descending bool   // a clustering column that sorts in reverse
	Routing    bool   // a partition column that is hashed into the token
}

// mask returns the byte that the column's components are XORed with: 0xFF if it is descending.
func (c *Column) mask() byte {
	if c.Descending {
		return 0xFF
	}
	return 0
}

// integer64Kinds are the kinds whose component is any eight bytes.
const integer64Kinds uint64 = 1<<KindBigint | 1<<KindTimestamp | 1<<KindUint64

// flippedBits returns the bits in which a word of one of integer64Kinds differs from its component.
func (c *Column) flippedBits() uint64 { return traits[c.Kind].bias ^ uint64(int8(c.mask())) }

func (c *Column) wrap(err error) error { return fmt.Errorf("column %q: %w", c.Name, err) }

// A Codec encodes and decodes the primary keys of one table. [NewCodec] makes
// one. It is immutable, and safe for concurrent use.
//
// [Codec.Encode] and [Codec.Decode] are all that most programs need. The other
// methods take a key part by part, in the caller's memory: given room, they
// allocate only for a decimal of over 18 digits, or a nested value.
//
// A key is the token in 8 bytes, then a component for each routing column, each
// other partition column and each clustering column. If p is a key cut after
// any component, the keys that extend p are exactly those from p up to p
// followed by 0xFF. No key begins with nine 0xFF bytes.
type Codec struct {
	name                  string   // of the partition key, in errors
	partition, clustering []Column // in declared order
	order                 []int    // for each component of a partition key, its index in partition
	routing               int      // how many components, from the first, are hashed
	mayBeEmpty            bool     // empty values are allowed, because the table has several partition columns
	integerPartition      bool     // see hasIntegerPartition
	route                 *Codec   // encodes the routing columns alone; its own route is itself
}

const (
	tokenLen  = keyframe.TokenLen
	separator = keyframe.Separator
	maxKeyLen = 65535
)

var errNoCodec = fmt.Errorf("%w: the Codec is not from NewCodec", ErrBadKey)

func (c *Codec) isZero() bool { return c == nil || c.route == nil }

// needsSeparator reports whether a separator comes before component n of a key
// with token t. The first component has one only after MaxToken, which encodes as eight
// 0xFF bytes: the separator ensures that no key begins with nine.
func needsSeparator(n int, t Token) bool { return n > 0 || t == MaxToken }

// NewCodec returns the codec for a primary key. If no partition column is
// marked Routing, all are routing columns. It fails with [ErrBadKey] if there
// is no partition column, or a column has a kind or flag that it cannot.
func NewCodec(partition, clustering []Column) (*Codec, error) {
	if len(partition) == 0 {
		return nil, fmt.Errorf("%w: no partition column", ErrBadKey)
	}
	for i, col := range slices.Concat(partition, clustering) {
		switch {
		case col.Kind.IsNested() && col.Type.Kind() == col.Kind:
			if !col.Type.CanBeKey() {
				return nil, col.wrap(fmt.Errorf("%w: a key cannot have type %.100s", ErrBadKey, col.Type))
			}
		case !col.Kind.isScalar() || col.Kind == KindDuration:
			return nil, col.wrap(fmt.Errorf("%w: a key cannot have kind %v", ErrBadKey, col.Kind))
		}
		switch {
		case col.Descending && i < len(partition):
			return nil, col.wrap(fmt.Errorf("%w: a partition column cannot be descending", ErrBadKey))
		case col.Routing && i >= len(partition):
			return nil, col.wrap(fmt.Errorf("%w: a clustering column cannot be routing", ErrBadKey))
		}
	}
	route := &Codec{name: "routing key", mayBeEmpty: len(partition) > 1}
	c := &Codec{
		name:       "partition key",
		partition:  slices.Clone(partition),
		clustering: slices.Clone(clustering),
		mayBeEmpty: route.mayBeEmpty,
	}
	// Routing columns come first in a key, and the other partition columns after them.
	marked := slices.ContainsFunc(partition, func(col Column) bool { return col.Routing })
	var others []int
	for i, col := range partition {
		if marked && !col.Routing {
			others = append(others, i)
			continue
		}
		c.order = append(c.order, i)
		route.order = append(route.order, len(route.partition))
		route.partition = append(route.partition, col)
	}
	c.order = append(c.order, others...)
	c.routing = len(route.partition)
	c.route = route
	route.routing = len(route.partition)
	route.route = route
	c.integerPartition = c.hasIntegerPartition()
	route.integerPartition = route.hasIntegerPartition()
	return c, nil
}

// Route returns the codec of c's routes: its partition columns are c's routing
// columns, and it has no others. An encoded route is a prefix of every key in
// that route and of no other.
func (c *Codec) Route() *Codec {
	if c == nil {
		return nil
	}
	return c.route
}
