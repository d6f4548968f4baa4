package transfer

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// KeyOfItems returns key with its names in the case that DynamoDB's items have them, if
// the files are of those. CQL puts a name without quotes in lower case, and the table
// could not go back to DynamoDB with it.
func KeyOfItems(key []engine.Column, inputs Inputs, o Options) []engine.Column {
	// Any fault in the files is for the import itself to report.
	_ = inputs(func(in Input) error {
		reader, m, _, err := openRecords(in.Data, key, o)
		if err != nil {
			return err
		}
		defer reader.Close()
		for {
			r, err := reader.Next()
			switch {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil || reader.Format != record.DynamoDB:
				return io.EOF
			case r.Flaw == nil:
				var names []string
				for _, name := range r.Names {
					names = append(names, m.renamed(name, r.Names))
				}
				key = KeyInCaseOf(key, names)
				return io.EOF // every item has the key, so one is enough
			}
		}
	})
	return key
}

// KeyInCaseOf returns key with each name that is not among names replaced by the one that
// differs from it only in case, if there is one.
func KeyInCaseOf(key []engine.Column, names []string) []engine.Column {
	key = slices.Clone(key)
	for i, c := range key {
		alike := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) })
		if alike >= 0 && !slices.Contains(names, c.Name) {
			key[i].Name = names[alike]
		}
	}
	return key
}

// checkChangeKey refuses a change whose item has another key than the table. It would
// delete or replace some other item's row, or leave its own behind.
func checkChangeKey(l *layout, sh *shape, r *record.Record) error {
	standsIn := false
	for _, name := range r.Change.Key {
		field := slices.Index(r.Names, name)
		switch {
		case field >= 0 && sh.places[field] >= 0 && sh.places[field] < l.key:
		case slices.Contains(addedKeys(l), name):
			standsIn = true
		default:
			return otherKey(l, r.Change)
		}
	}
	if !standsIn && len(r.Change.Key) != l.key {
		return otherKey(l, r.Change)
	}
	return nil
}

func otherKey(l *layout, c *record.Change) error {
	return fmt.Errorf("the change is to an item whose key is %s, and the table's is %s", listNames(c.Key), listNames(namesOf(l.columns[:l.key])))
}
