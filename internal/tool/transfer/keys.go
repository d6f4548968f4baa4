package transfer

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// keyChecker checks each row's key, and counts the keys that come again. It remembers them
// by their hashes, and only as many as fit in a small share of the budget.
type keyChecker struct {
	layout *layout
	codec  *keycodec.Codec
	key    []byte // the last one encoded

	seed               maphash.Seed
	capacity           int                 // of seen, and of changed
	seen               map[uint64]struct{} // nil once it has been full
	changed            map[uint64]int64    // the time of each key's last [record.Change]
	compared, repeated int64               // see [Summary]
	tally              tally               // nil unless the keys must be unique
}

func newKeyChecker(l *layout, memory int64, unique bool) (k *keyChecker, err error) {
	k = &keyChecker{
		layout:   l,
		seed:     maphash.MakeSeed(),
		capacity: int(min(memory>>10, 1<<24)),
		seen:     map[uint64]struct{}{},
		changed:  map[uint64]int64{},
	}
	if unique {
		k.tally = make(tally, tallyBuckets)
	}
	columns := make([]keycodec.Column, l.key)
	for i, c := range l.columns[:l.key] {
		columns[i] = keycodec.Column{Name: c.Name, Kind: c.Type.Kind(), Type: c.Type, Routing: c.Routing, Descending: c.Descending}
	}
	k.codec, err = keycodec.NewCodec(columns[:l.partition], columns[l.partition:])
	return k, err
}

// check fails for a row whose key the engine would refuse, or whose change, if it has one,
// must not be applied.
func (k *keyChecker) check(m *mapping, change *record.Change) error {
	if change != nil {
		return k.checkChange(m, change)
	}
	if k.seen == nil && k.tally == nil && surelyFits(m.row[:k.layout.key]) {
		return nil
	}
	return k.encode(m.row)
}

func (k *keyChecker) encode(row engine.Row) (err error) {
	l := k.layout
	k.key, err = k.codec.AppendPartition(k.key[:0], row[:l.partition])
	if err != nil || l.isStaticRow(row) {
		return err
	}
	k.key, err = k.codec.AppendClustering(k.key, 0, row[l.partition:l.key])
	return err
}

// checkChange refuses a change whose item has another key than the table, since it would
// delete or replace some other item's row. It also refuses one that would undo a later one:
// DynamoDB puts the files of all incremental exports in one folder, under names in no order.
func (k *keyChecker) checkChange(m *mapping, change *record.Change) error {
	l := k.layout
	if !isTableKey(l, m, change.Key) {
		return fmt.Errorf("the change is to an item whose key is %s, and the table's is %s",
			listNames(change.Key), listNames(namesOf(l.columns[:l.key])))
	}
	if err := k.encode(m.row); err != nil {
		return err
	}
	k.tally = nil // the key is DynamoDB's own, and a change is meant to repeat it
	hash := maphash.Bytes(k.seed, k.key)
	last, known := k.changed[hash]
	if change.Micros < last {
		return errors.New("a later change to this item has been applied already: give the files of the oldest export first")
	}
	if known || len(k.changed) < k.capacity {
		k.changed[hash] = change.Micros
	}
	return nil
}

// isTableKey reports whether the named attributes are the table's key, or stand in for it.
func isTableKey(l *layout, m *mapping, attributes []string) bool {
	standsIn := false
	for _, name := range attributes {
		i := slices.Index(m.names, name)
		isKeyColumn := i >= 0 && m.slots[i] >= 0 && m.slots[i] < l.key
		if !isKeyColumn && !slices.Contains(addedKeys(l), name) {
			return false
		}
		standsIn = standsIn || !isKeyColumn
	}
	return standsIn || len(attributes) == l.key
}

// surelyFits spares most keys their encoding. Only a key that is empty or long is
// refused, and only a nested value or a decimal, such as 1E+99999, is longer in a key than as a value.
func surelyFits(key engine.Row) bool {
	const perValue = 32 // more than a word and its framing take
	size := 0
	for _, v := range key {
		size += len(v.Bytes()) + perValue
		if v.Kind() == keycodec.KindDecimal || v.Kind().IsNested() {
			return false
		}
	}
	isEmpty := !key[0].Kind().IsWord() && len(key[0].Bytes()) == 0
	return size < 65535 && !isEmpty
}

// count records the key that was last checked, once its row has been accepted.
func (k *keyChecker) count() {
	if k.tally != nil {
		k.tally[bucketOf(k.key)]++
	}
	before := len(k.seen)
	if k.seen == nil || before == k.capacity {
		k.seen = nil
		return
	}
	k.seen[maphash.Bytes(k.seed, k.key)] = struct{}{}
	k.compared++
	if len(k.seen) == before {
		k.repeated++
	}
}
