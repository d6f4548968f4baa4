package cql

import (
	"slices"

	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// listElement is an element of a list that is being edited. In Cassandra it would be a cell.
type listElement struct {
	value keycodec.Value // null once it is removed
	// written is set if value has the edits' timestamp, and so ties with another that they write.
	written bool
}

// set gives the element a value, or removes it if that is null.
func (e *listElement) set(value keycodec.Value) {
	if !e.written || compareTiedValues(value, e.value) > 0 {
		e.value = value
		e.written = true
	}
}

// listEntry is an element as one statement sees it.
type listEntry struct {
	element *listElement
	seen    keycodec.Value
}

// listEditor applies edits to a list. As in Cassandra, each statement starts from the list as it was
// before the batch, and each of its edits sees those before it in that statement.
type listEditor struct {
	original, front, back []listEntry // front is in reverse
	// view is the list as the statement of the last edit sees it.
	view []listEntry
}

// applyToList returns the elements of a list after edits.
func applyToList(old keycodec.Value, edits []*edit) (elements []keycodec.Value, _ error) {
	editor := listEditor{original: entriesOf(old, false)}
	for _, e := range edits {
		if e.isWhole() {
			editor.original = append(editor.original, entriesOf(e.value, false)...)
		}
	}
	var statement *write
	for _, e := range edits {
		if e.write != statement {
			statement = e.write
			editor.view = append(editor.view[:0], editor.original...)
		}
		if err := editor.apply(e); err != nil {
			return nil, err
		}
	}
	slices.Reverse(editor.front)
	for _, entry := range slices.Concat(editor.front, editor.original, editor.back) {
		if !entry.element.value.IsNull() {
			elements = append(elements, entry.element.value)
		}
	}
	return elements, nil
}

func entriesOf(list keycodec.Value, written bool) (entries []listEntry) {
	for value := range list.Elements() {
		entries = append(entries, listEntry{element: &listElement{value: value, written: written}, seen: value})
	}
	return entries
}

func (l *listEditor) apply(e *edit) error {
	switch {
	case e.isWhole():
	case !e.subscript.IsNull():
		return l.setAt(e)
	case e.action == syntax.Add:
		added := entriesOf(e.value, true)
		l.view = append(l.view, added...)
		l.back = append(l.back, added...)
	case e.action == syntax.Prepend:
		added := entriesOf(e.value, true)
		l.view = slices.Insert(l.view, 0, added...)
		slices.Reverse(added)
		l.front = append(l.front, added...)
	case e.action == syntax.Subtract:
		l.removeAll(e.value)
	}
	return nil
}

func (l *listEditor) setAt(e *edit) error {
	index := e.subscript.Int64()
	if index >= int64(len(l.view)) {
		return e.at.Errorf("the list has no index %d, since its length is %d", index, len(l.view))
	}
	entry := &l.view[index]
	entry.element.set(e.value)
	if e.value.IsNull() {
		l.view = slices.Delete(l.view, int(index), int(index)+1)
	} else if !entry.element.value.IsNull() {
		entry.seen = entry.element.value
	}
	return nil
}

// removeAll removes each element that is equal to one of a list's.
func (l *listEditor) removeAll(list keycodec.Value) {
	unwanted := appendElements(nil, list)
	slices.SortFunc(unwanted, keycodec.Compare)
	l.view = slices.DeleteFunc(l.view, func(entry listEntry) bool {
		_, found := slices.BinarySearchFunc(unwanted, entry.seen, keycodec.Compare)
		if found {
			entry.element.set(keycodec.Value{})
		}
		return found
	})
}
