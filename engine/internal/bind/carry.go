package bind

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/ringstone/ringstone/keycodec"
)

// CarryOver returns what to write for a field that was read from stored, changed, and then converted to changed.
// That is changed, with what the nested structs could not see put back: the stored fields that they lack,
// and the nulls that they read as zero and left alone. current is the column's type as it is now.
func (c Converter) CarryOver(current keycodec.Type, stored, changed keycodec.Value) (keycodec.Value, error) {
	if c.field == nil || c.json || !holdsFields(c.column) {
		return changed, nil
	}
	if current.Extends(c.column) {
		c.column = current
	}
	h, err := getHolder(c.field, c.column, c.rule)
	if err != nil {
		return changed, err
	}
	defer h.release()
	return h.access.slots[0].carry(stored, changed)
}

// holdsFields reports whether there is a struct or a tuple in t.
func holdsFields(t keycodec.Type) bool {
	k := t.Kind()
	return k.HasFields() || k.IsCollection() && slices.ContainsFunc(columnElementTypes(t), holdsFields)
}

// carry is CarryOver for the field of s, which it overwrites.
func (s *slot) carry(stored, changed keycodec.Value) (keycodec.Value, error) {
	if stored.IsNull() || changed.IsNull() {
		return changed, nil
	}
	switch target := s.target.(type) {
	case *record:
		return target.carry(stored, changed)
	case *wrapped:
		return target.access.slots[0].carry(stored, changed)
	case *collection:
		if holdsFields(target.column) {
			return target.carry(stored, changed)
		}
	}
	return changed, nil
}

// hides reports whether stored has a field that is not null, and that the field of s has no place for.
func (s *slot) hides(stored keycodec.Value) bool {
	switch target := s.target.(type) {
	case *record:
		for position, field := range stored.Fields() {
			i := slices.Index(target.positions, position)
			if i < 0 && !field.IsNull() || i >= 0 && target.access.slots[i].hides(field) {
				return true
			}
		}
	case *wrapped:
		return target.access.slots[0].hides(stored)
	case *collection:
		slots := target.entry.slots
		for first, second := range stored.Elements() {
			if slots[0].hides(first) || len(slots) == 2 && slots[1].hides(second) {
				return true
			}
		}
	}
	return false
}

func (r *record) carry(stored, changed keycodec.Value) (keycodec.Value, error) {
	if err := r.set(stored); err != nil {
		return changed, err
	}
	seen, err := r.get(nil)
	if err != nil {
		return changed, err
	}
	fields := splitFields(stored, make([]keycodec.Value, r.width))
	if end := fieldCount(stored); end > r.width {
		return changed, fmt.Errorf("%w: the stored struct has %d fields, and %s only %d; open the table again",
			keycodec.ErrBadValue, end, r.column, r.width)
	}
	before := splitFields(seen, make([]keycodec.Value, r.width))
	after := splitFields(changed, make([]keycodec.Value, r.width))
	for i, position := range r.positions {
		if after[position] == before[position] {
			continue
		}
		member := &r.access.slots[i]
		if fields[position], err = member.carry(fields[position], after[position]); err != nil {
			return changed, member.wrap(err)
		}
	}
	return r.column.Collect(fields)
}

func fieldCount(v keycodec.Value) (n int) {
	for range v.Fields() {
		n++
	}
	return n
}

// A storedEntry is an element of a stored collection, or a key with its value.
type storedEntry struct {
	first, second keycodec.Value
	seen          keycodec.Value // what first becomes when it is read and written back
}

func (c *collection) storedEntries(stored keycodec.Value) (entries []storedEntry, err error) {
	for first, second := range stored.Elements() {
		copy(c.values, []keycodec.Value{first, second})
		if err := c.entry.Set(c.values); err != nil {
			return nil, err
		}
		if err := c.entry.Get(c.values); err != nil {
			return nil, err
		}
		entries = append(entries, storedEntry{first: first, second: second, seen: c.values[0].Clone()})
	}
	return entries, nil
}

func (c *collection) carry(stored, changed keycodec.Value) (keycodec.Value, error) {
	entries, err := c.storedEntries(stored)
	if err != nil {
		return changed, err
	}
	var elements []keycodec.Value
	if c.column.Kind() == keycodec.KindList {
		elements, err = c.carryList(entries, changed)
	} else {
		elements, err = c.carryByKey(entries, changed)
	}
	if err != nil {
		return changed, err
	}
	return c.column.Collect(elements)
}

// carryByKey matches the entries of a set or a map by their keys.
func (c *collection) carryByKey(entries []storedEntry, changed keycodec.Value) (elements []keycodec.Value, err error) {
	unmatched := map[keycodec.Value][]storedEntry{} // several stored elements may look alike
	for _, entry := range entries {
		unmatched[entry.seen] = append(unmatched[entry.seen], entry)
	}
	isMap := len(c.parts) == 2
	anyNew := false
	for key, value := range changed.Elements() {
		matches := unmatched[key]
		delete(unmatched, key)
		if len(matches) == 0 {
			anyNew = true
			matches = []storedEntry{{first: key}}
		}
		for _, entry := range matches {
			elements = append(elements, entry.first)
			if !isMap {
				continue
			}
			carried, err := c.entry.slots[1].carry(entry.second, value)
			if err != nil {
				return nil, err
			}
			elements = append(elements, carried)
		}
	}
	// A slice's element can be changed in place, and a Go map's key cannot.
	for _, gone := range unmatched {
		if anyNew && c.field.Kind() == reflect.Slice && slices.ContainsFunc(gone, c.hidesIn) {
			return nil, errUntraceable
		}
	}
	return elements, nil
}

func (c *collection) hidesIn(entry storedEntry) bool { return c.entry.slots[0].hides(entry.first) }

var errUntraceable = fmt.Errorf("%w: the stored elements have fields that the Go struct lacks, and it is not clear which changed "+
	"element they belong to; change elements in place in one Modify, and add, remove or move them in another", keycodec.ErrBadValue)

// carryList finds the stored element that each element of a changed list came from: one that looks the same or,
// if none has moved, the one that was in its place.
func (c *collection) carryList(entries []storedEntry, changed keycodec.Value) (elements []keycodec.Value, err error) {
	for element := range changed.Elements() {
		elements = append(elements, element)
	}
	origins := findOrigins(entries, elements)
	inPlace := len(elements) == len(entries)
	for i, origin := range origins {
		inPlace = inPlace && (origin == i || origin < 0)
	}
	gone := slices.Clone(entries)
	for i, origin := range origins {
		switch {
		case origin >= 0:
			elements[i] = entries[origin].first
			gone[origin] = storedEntry{}
		case inPlace:
			if elements[i], err = c.entry.slots[0].carry(entries[i].first, elements[i]); err != nil {
				return nil, fmt.Errorf("element %d: %w", i+1, err)
			}
		}
	}
	if !inPlace && slices.Contains(origins, -1) && slices.ContainsFunc(gone, c.hidesIn) {
		return nil, errUntraceable
	}
	return elements, nil
}

// findOrigins returns, for each element, the index of a stored entry that looks the same, or -1. Among entries
// that look alike it takes the one in the same place if the list has kept its length, and otherwise the first.
func findOrigins(entries []storedEntry, elements []keycodec.Value) []int {
	stayed := func(i int) bool { return len(entries) == len(elements) && entries[i].seen == elements[i] }
	free := map[keycodec.Value][]int{}
	for i, entry := range entries {
		if !stayed(i) {
			free[entry.seen] = append(free[entry.seen], i)
		}
	}
	origins := make([]int, len(elements))
	for i, element := range elements {
		switch alike := free[element]; {
		case stayed(i):
			origins[i] = i
		case len(alike) > 0:
			origins[i] = alike[0]
			free[element] = alike[1:]
		default:
			origins[i] = -1
		}
	}
	return origins
}
