package dump

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/parcel"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// Query names partitions as a user does, with keys as [literal.SplitKey] reads them.
type Query struct {
	// With neither Keys nor Routes, every partition is wanted.
	Keys, Routes, Excluded []string
	Tokens                 keycodec.TokenRange
}

// Selection is a Query for one table.
type Selection struct {
	// Ranges are in order and do not overlap. Excluded is sorted partition keys.
	Ranges   []row.Range
	Excluded [][]byte
}

// Everything selects every partition.
var Everything = Selection{Ranges: []row.Range{row.Everything}}

// Select returns what q wants of a table. A key that the table cannot have selects nothing.
func (q *Query) Select(t *schema.Table) Selection {
	s, _ := q.selection(t)
	return s
}

// Check refuses a key that fits none of the tables, if there are any.
func (q *Query) Check(tables []*schema.Table) error {
	misfits := map[string]int{}
	errs := map[string]error{}
	for _, t := range slices.Backward(tables) {
		_, unfit := q.selection(t)
		for text, err := range unfit {
			misfits[text]++
			errs[text] = err
		}
	}
	for _, text := range slices.Concat(q.Keys, q.Routes, q.Excluded) {
		if misfits[text] == len(tables) {
			return errs[text]
		}
	}
	return nil
}

// selection is Select that also returns, for each key that does not fit the table, why not.
func (q *Query) selection(t *schema.Table) (s Selection, unfit map[string]error) {
	unfit = map[string]error{}
	type encoder func(dst []byte, values []keycodec.Value) ([]byte, error)
	encode := func(texts []string, columns []schema.Column, add encoder) (keys [][]byte) {
		for _, text := range texts {
			var key []byte
			named := keyColumns(columns)
			values, err := literal.ParseKey(named, literal.SplitKey(text, named))
			if err == nil {
				key, err = add(nil, values)
			}
			if err != nil {
				unfit[text] = fmt.Errorf("key %.100q does not fit table %.100q: %w", text, t.Name, err)
			} else {
				keys = append(keys, key)
			}
		}
		return keys
	}
	s.Excluded = encode(q.Excluded, t.Partition, t.Codec.AppendPartition)
	partitions := encode(q.Keys, t.Partition, t.Codec.AppendPartition)
	routes := encode(q.Routes, t.Routing, t.Codec.Route().AppendPartition)
	prefixes := slices.Concat(partitions, routes)
	slices.SortFunc(s.Excluded, bytes.Compare)
	slices.SortFunc(prefixes, bytes.Compare)
	if len(q.Keys)+len(q.Routes) == 0 {
		s.Ranges = parcel.Area{Tokens: q.Tokens}.Keys()
	}
	for _, prefix := range prefixes {
		n := len(s.Ranges)
		alreadySelected := n > 0 && s.Ranges[n-1].Contains(prefix)
		if !alreadySelected && q.Tokens.Contains(row.KeyToken(prefix)) {
			s.Ranges = append(s.Ranges, row.Under(prefix))
		}
	}
	return s, unfit
}

// ParseKey is [literal.ParseKey] for a stored table's columns.
func ParseKey(columns []schema.Column, texts []string) ([]keycodec.Value, error) {
	return literal.ParseKey(keyColumns(columns), texts)
}

func keyColumns(columns []schema.Column) []literal.Column {
	key := make([]literal.Column, len(columns))
	for i, c := range columns {
		key[i] = literal.Column{Name: c.Name, Type: c.Type}
	}
	return key
}
