package keycodec

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// A typeTree is a parsed Type. It is immutable.
type typeTree struct {
	kind            Kind
	frozen, counter bool
	// parts has the type of the elements of a list, set or vector, those of a map's keys
	// and values, or those of the fields of a struct or tuple.
	parts     []typeTree
	dimension int    // of a vector
	name      string // of a struct
	field     string // its name as a field of a struct
}

// trees remembers parsed types, since a struct takes far longer to parse than a value of it
// takes to convert. It is emptied when their names add up to maxTreesLen.
var trees struct {
	byName sync.Map // from Type to *typeTree
	length atomic.Int64
}

const maxTreesLen = 2 * maxTypeLen

// tree parses t. With an error it returns the zero tree.
func (t Type) tree() (*typeTree, error) {
	if known, ok := trees.byName.Load(t); ok {
		return known.(*typeTree), nil
	}
	name := Type(strings.Clone(string(t))) // t may be a part of something large
	tree, err := parseTree(string(name))
	if err == nil && tree.canonicalName() != name {
		err = fmt.Errorf("%w: type %.64q is not as ParseType spells it", ErrBadValue, name)
	}
	if err != nil {
		return new(typeTree), err
	}
	if trees.length.Add(int64(len(name))) > maxTreesLen {
		trees.byName.Clear()
		trees.length.Store(int64(len(name)))
	}
	trees.byName.Store(name, &tree)
	return &tree, nil
}

// part returns the type of element or field i, where a map's keys and values alternate.
func (t *typeTree) part(i int) *typeTree { return &t.parts[i%len(t.parts)] }

// fieldNamed returns the index of a struct's field, or -1.
func (t *typeTree) fieldNamed(name string) int {
	for i := range t.parts {
		if t.parts[i].field == name {
			return i
		}
	}
	return -1
}

// isUnfrozen reports whether t could be frozen, and is not.
func (t *typeTree) isUnfrozen() bool { return t.kind.in(collectionKinds|fieldKinds) && !t.frozen }

func (t *typeTree) hasDuration() bool {
	for i := range t.parts {
		if t.parts[i].hasDuration() {
			return true
		}
	}
	return t.kind == KindDuration
}

func (t *typeTree) extends(old *typeTree) bool {
	alike := t.kind == old.kind && t.frozen == old.frozen && t.counter == old.counter &&
		t.dimension == old.dimension && t.field == old.field
	added := len(t.parts) - len(old.parts)
	if !alike || added < 0 || added > 0 && t.kind != KindStruct {
		return false
	}
	for i := range old.parts {
		if !t.parts[i].extends(&old.parts[i]) {
			return false
		}
	}
	return true
}

func (t *typeTree) canonicalName() Type {
	var short [64]byte
	return Type(t.appendName(short[:0]))
}

func (t *typeTree) appendName(dst []byte) []byte {
	if t.counter {
		return append(dst, Counter...)
	}
	if t.frozen {
		dst = append(dst, "frozen<"...)
	}
	dst = append(dst, traits[t.kind].typ...)
	if t.name != "" {
		dst = appendIdentifier(append(dst, ' '), t.name)
	}
	separator := "<"
	for i := range t.parts {
		dst = append(dst, separator...)
		separator = ", "
		if t.kind == KindStruct {
			dst = append(appendIdentifier(dst, t.parts[i].field), ' ')
		}
		dst = t.parts[i].appendName(dst)
	}
	if t.kind == KindVector {
		dst = strconv.AppendInt(append(dst, ", "...), int64(t.dimension), 10)
	}
	if len(t.parts) > 0 {
		dst = append(dst, '>')
	}
	if t.frozen {
		dst = append(dst, '>')
	}
	return dst
}

// isPlainName reports whether a name needs no quotes: it has only lower-case ASCII letters, digits and
// underscores, and begins with a letter.
func isPlainName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	return name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789_") == ""
}

// appendIdentifier appends a name as CQL writes it, or nothing if it is empty.
func appendIdentifier(dst []byte, name string) []byte {
	if name == "" || isPlainName(name) {
		return append(dst, name...)
	}
	return appendQuoted(dst, name)
}

func appendQuoted(dst []byte, name string) []byte {
	dst = append(dst, '"')
	dst = append(dst, strings.ReplaceAll(name, `"`, `""`)...)
	return append(dst, '"')
}
