package usertype

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/keycodec"
)

// A Replacer changes one struct into another within types. It works out each distinct part once,
// however many types hold it.
type Replacer struct {
	results map[keycodec.Type]keycodec.Type
}

// NewReplacer returns a Replacer of the frozen struct from with the frozen struct to.
func NewReplacer(from, to keycodec.Type) Replacer {
	return Replacer{results: map[keycodec.Type]keycodec.Type{from: to, Unfreeze(from): Unfreeze(to)}}
}

// Replace returns t with the struct changed at every depth. It fails with ErrSchema if the result
// is not a valid type.
func (r Replacer) Replace(t keycodec.Type) (_ keycodec.Type, err error) {
	if result, known := r.results[t]; known {
		return result, nil
	}
	old := Parts(t)
	parts := make([]keycodec.Type, len(old))
	for i, part := range old {
		if parts[i], err = r.Replace(part); err != nil {
			return "", err
		}
	}
	result := t
	if !slices.Equal(parts, old) {
		if result, err = frozenWithParts(t, parts); err != nil {
			return "", fmt.Errorf("%w: %w", errs.ErrSchema, err)
		}
		if !t.Frozen() {
			result = Unfreeze(result)
		}
	}
	r.results[t] = result
	return result, nil
}

// frozenWithParts returns a collection, tuple or struct as frozen, and with other parts.
func frozenWithParts(t keycodec.Type, parts []keycodec.Type) (keycodec.Type, error) {
	if t.Kind() == keycodec.KindStruct {
		fields := t.Fields()
		for i := range fields {
			fields[i].Type = parts[i]
		}
		return keycodec.StructOf(t.Name(), fields...)
	}
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = string(part)
	}
	return keycodec.ParseType(fmt.Sprintf("frozen<%s<%s>>", t.Kind(), strings.Join(names, ", ")))
}
