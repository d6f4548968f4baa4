package keycodec

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// Encode returns the key for values: one for each partition column in declared
// order, and then for any number of the clustering columns, from the first. It
// fails with [ErrKeyTooLong], or with [ErrBadKey] unless each value is valid,
// of its column's kind and not null. As in Cassandra, a partition key of one
// column cannot be empty.
func (c *Codec) Encode(values ...Value) ([]byte, error) {
	if c.isZero() {
		return nil, errNoCodec
	}
	n := min(len(values), len(c.partition))
	key, err := c.AppendPartition(nil, values[:n])
	if err == nil {
		key, err = c.AppendClustering(key, 0, values[n:])
	}
	if err != nil {
		return nil, err
	}
	return key, nil
}

// AppendPartition appends the token and partition key for values, one for each
// partition column. It fails as [Codec.Encode] does, and then returns dst as it
// was. It may use dst's spare capacity as scratch space.
func (c *Codec) AppendPartition(dst []byte, values []Value) ([]byte, error) {
	if c.isZero() {
		return dst, errNoCodec
	}
	// Fast path: one string column, whose bytes can be hashed and copied as they are.
	if len(values) == 1 && len(c.partition) == 1 && c.partition[0].isPlainStringKey(&values[0]) {
		b := values[0].Bytes()
		if token := hash(b); token != MaxToken {
			dst = appendToken(dst, token)
			dst = append(dst, b...)
			return append(dst, terminator), nil
		}
	}
	if key, ok := c.appendIntegerPartition(dst, values); ok {
		return key, nil
	}
	if len(values) != len(c.partition) {
		return dst, fmt.Errorf("%w: got %d values for the %s %q", ErrBadKey, len(values), c.name, names(c.partition))
	}
	size, err := checkKeyValues(framingLen(len(values)), c.partition, values)
	if err != nil {
		return dst, err
	}
	if size == 0 && !c.mayBeEmpty {
		return dst, c.partition[0].wrap(fmt.Errorf("%w: a partition key of one column cannot be empty", ErrBadKey))
	}
	// Serialize the routing key into dst, hash it, and then overwrite it with the real key.
	// A scratch array would be allocated on the heap, because the hash's argument escapes.
	start := len(dst)
	dst = slices.Grow(dst, tokenLen+size+1)
	dst = appendRoutingKey(dst, values, c.order[:c.routing])
	token := hash(dst[start:])
	dst = appendToken(dst[:start], token)
	for n, i := range c.order {
		if needsSeparator(n, token) {
			dst = append(dst, separator)
		}
		dst = appendComponent(dst, values[i])
	}
	return dst, nil
}

// isPlainStringKey reports whether v is the commonest sort of partition key: a string of 1 to
// maxKeyLen bytes of ASCII that need no escape, and so its own serialization and component.
func (c *Column) isPlainStringKey(v *Value) bool {
	if v.kind != c.Kind || !v.kind.in(stringKinds) || v.n != 0 || uint(len(v.data)-1) >= maxKeyLen {
		return false
	}
	// A byte's top bit is set in the result if it is over 0x7f, or if it or one before it is below 2.
	special := func(eight uint64) uint64 { return eight | (eight - 0x0202020202020202) }
	b := v.Bytes()
	var seen uint64
	if len(b) < 8 {
		for _, c := range b {
			seen |= uint64(c | (c - 2))
		}
	} else {
		seen = special(binary.LittleEndian.Uint64(b[len(b)-8:])) // the last eight, which the loop may not reach
		for ; len(b) > 8; b = b[8:] {
			seen |= special(binary.LittleEndian.Uint64(b))
		}
	}
	return seen&byteSigns == 0
}

// maxIntegerColumns is the most columns of a partition key that appendIntegerPartition takes.
const maxIntegerColumns = 4

// hasIntegerPartition reports whether the partition key is a few integers, all of which are hashed.
func (c *Codec) hasIntegerPartition() bool {
	isOther := func(column Column) bool { return !column.Kind.in(signedKinds | integer64Kinds) }
	return len(c.partition) == c.routing && c.routing <= maxIntegerColumns && !slices.ContainsFunc(c.partition, isOther)
}

// appendIntegerPartition is the fast path of AppendPartition for a valid key of a codec that
// hasIntegerPartition. It reports false, and leaves dst's bytes alone, for any other key.
func (c *Codec) appendIntegerPartition(dst []byte, values []Value) ([]byte, bool) {
	if !c.integerPartition || len(values) != len(c.partition) {
		return dst, false
	}
	// Each integer is stored as eight bytes, and the next field overwrites those beyond its width.
	keyRoom := tokenLen + (8+1)*len(values)
	hashedRoom := (2 + 8 + 1) * len(values)
	start := len(dst)
	dst = slices.Grow(dst, keyRoom+hashedRoom)
	key := dst[start : start+keyRoom]
	hashed := dst[start+keyRoom : start+keyRoom+hashedRoom]
	keyLen, hashedLen := tokenLen, 0
	for i := range values {
		v := &values[i]
		if v.kind != c.partition[i].Kind || v.data != "" {
			return dst[:start], false
		}
		t := &traits[v.kind]
		if v.n+t.bias > t.maxRank {
			return dst[:start], false
		}
		shift := uint(64-8*t.width) & 63
		binary.BigEndian.PutUint64(key[keyLen:], (v.n+t.bias)<<shift)
		key[keyLen+t.width] = separator
		keyLen += t.width + 1
		// As in appendRoutingKey: the length, the value and a zero.
		binary.BigEndian.PutUint16(hashed[hashedLen:], uint16(t.width))
		binary.BigEndian.PutUint64(hashed[hashedLen+2:], v.n<<shift)
		hashed[hashedLen+2+t.width] = 0
		hashedLen += t.width + 3
	}
	serialized := hashed[:hashedLen]
	if len(values) == 1 {
		serialized = serialized[2 : hashedLen-1]
	}
	token := hash(serialized)
	if token == MaxToken {
		return dst[:start], false
	}
	return appendToken(dst[:start], token)[:start+keyLen-1], true
}

// AppendClustering appends the components for values, which belong to the
// clustering columns first, first+1 and so on, and need not reach the last.
// It fails as [Codec.Encode] does, and then returns dst as it was. The limit on
// length applies to the values of one call.
func (c *Codec) AppendClustering(dst []byte, first int, values []Value) ([]byte, error) {
	if c == nil {
		return dst, errNoCodec
	}
	if first < 0 || len(values) > len(c.clustering)-first {
		return dst, fmt.Errorf("%w: got %d values from position %d for the clustering key %q",
			ErrBadKey, len(values), first, names(c.clustering))
	}
	columns := c.clustering[first:]
	// Fast path: one 64-bit integer or timestamp, of which every word is valid.
	if len(values) == 1 && values[0].kind == columns[0].Kind && values[0].kind.in(integer64Kinds) && values[0].data == "" {
		dst = append(dst, separator)
		return binary.BigEndian.AppendUint64(dst, values[0].n^columns[0].flippedBits()), nil
	}
	if _, err := checkKeyValues(0, columns, values); err != nil {
		return dst, err
	}
	for i := range values {
		dst = columns[i].appendClustering(dst, values[i])
	}
	return dst, nil
}

func (c *Column) appendClustering(dst []byte, v Value) []byte {
	dst = append(dst, separator)
	start := len(dst)
	dst = appendComponent(dst, v)
	if c.Descending {
		invert(dst[start:])
	}
	return dst
}

// checkKeyValues calls checkKeyValue for each value and the column at its index.
func checkKeyValues(size int, columns []Column, values []Value) (_ int, err error) {
	for i := range values {
		size, err = checkKeyValue(size, columns[i].Kind, values[i])
		if err == nil && columns[i].Kind.IsNested() {
			err = columns[i].checkType(values[i])
		}
		if err != nil {
			return 0, columns[i].wrap(err)
		}
	}
	return size, nil
}

// checkType checks that a valid nested value of the column's kind has its type too.
func (c *Column) checkType(v Value) error {
	if tree, _ := c.Type.tree(); !tree.matches(v) {
		return fmt.Errorf("%w: got a %v that is not a %.100s", ErrBadKey, v.kind, c.Type)
	}
	return nil
}

// checkKeyValue checks that v can be a key value of kind k, and adds its serialized
// length to size, the length of the key so far.
func checkKeyValue(size int, k Kind, v Value) (int, error) {
	if v.kind != k || k.in(1<<KindNull|1<<KindDuration) {
		return 0, wrongKind(k, v.kind)
	}
	if err := v.Check(); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrBadKey, err)
	}
	if k.IsNested() && v.holdsDuration() {
		return 0, wrongKind(k, KindDuration)
	}
	n := serializedLen(v)
	if n > maxKeyLen-size {
		return 0, ErrKeyTooLong
	}
	return size + n, nil
}

// serializedLen returns how many bytes appendSerialized appends, or any length over the limit
// on keys if it is that many.
func serializedLen(v Value) int {
	switch {
	case v.kind.IsWord():
		return traits[v.kind].width
	case v.kind == KindDecimal:
		return decimalKeyLen(v.Bytes())
	case v.kind.IsNested():
		return nestedSerializedLen(v)
	}
	return len(v.data)
}

// decimalKeyLen returns the length of a decimal at the scale that keys give
// it, or any length over the limit if it is that long.
func decimalKeyLen(b []byte) int {
	var digits, decimal digitBuffer
	n := splitDecimal(digits[:0], b)
	if n.exponent > maxDigits {
		return maxKeyLen + 1
	}
	return len(n.appendDecimal(decimal[:0]))
}

func wrongKind(want, got Kind) error {
	if got == KindNull {
		return fmt.Errorf("%w: a key cannot be null", ErrBadKey)
	}
	if got == KindDuration {
		return fmt.Errorf("%w: a key cannot have a duration, which has no order", ErrBadKey)
	}
	return fmt.Errorf("%w: got %v, want %v", ErrBadKey, got, want)
}

func names(columns []Column) []string {
	list := make([]string, len(columns))
	for i, col := range columns {
		list[i] = col.Name
	}
	return list
}
