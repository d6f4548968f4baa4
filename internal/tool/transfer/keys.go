package transfer

import (
	"errors"
	"hash/maphash"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// keys checks each row's key, and counts those that come again, for as long as a small
// share of the budget can remember them.
type keys struct {
	layout *layout
	codec  *keycodec.Codec
	key    []byte // the last one encoded

	seed               maphash.Seed
	seen               map[uint64]struct{} // nil once it has been full
	room               int
	compared, repeated int64

	tally   tally            // nil unless the keys must be unique
	changed map[uint64]int64 // the time of each key's last change, for as many as room
}

func newKeys(l *layout, memory int64) (*keys, error) {
	columns := make([]keycodec.Column, l.key)
	for i, c := range l.columns[:l.key] {
		columns[i] = keycodec.Column{Name: c.Name, Kind: c.Type.Kind(), Routing: c.Routing, Descending: c.Descending}
	}
	codec, err := keycodec.NewCodec(columns[:l.partition], columns[l.partition:])
	return &keys{
		layout: l, codec: codec, seed: maphash.MakeSeed(), room: int(min(memory>>10, 1<<24)),
		seen: map[uint64]struct{}{}, changed: map[uint64]int64{},
	}, err
}

// check fails for a row whose key the engine would refuse.
func (k *keys) check(row engine.Row) error {
	if k.seen == nil && k.tally == nil && plainlyFits(row[:k.layout.key]) {
		return nil
	}
	return k.encode(row)
}

func (k *keys) encode(row engine.Row) (err error) {
	l := k.layout
	if k.key, err = k.codec.AppendPartition(k.key[:0], row[:l.partition]); err == nil && !l.isStaticRow(row) {
		k.key, err = k.codec.AppendClustering(k.key, 0, row[l.partition:l.key])
	}
	return err
}

var errOlderChange = errors.New("a later change to this item has been applied already: give the files of the oldest export first")

// checkChange refuses a change that would undo a later one. DynamoDB puts the files of all
// incremental exports in one folder, under names that are in no order.
func (k *keys) checkChange(row engine.Row, change *record.Change) error {
	k.tally = nil // the key is DynamoDB's own, and a change is meant to repeat it
	if err := k.encode(row); err != nil {
		return err
	}
	hash := maphash.Bytes(k.seed, k.key)
	last, known := k.changed[hash]
	if change.Micros < last {
		return errOlderChange
	}
	if known || len(k.changed) < k.room {
		k.changed[hash] = change.Micros
	}
	return nil
}

// plainlyFits spares most keys their encoding. Only a key that is empty or long is
// refused, and only a decimal, such as 1E+99999, is longer in a key than as a value.
func plainlyFits(key engine.Row) bool {
	const perValue = 32 // more than a word and its framing take
	size := 0
	for _, v := range key {
		size += len(v.Bytes()) + perValue
		if v.Kind() == keycodec.KindDecimal {
			return false
		}
	}
	return size < 65535 && (key[0].Kind().IsWord() || len(key[0].Bytes()) > 0)
}

// count takes note of the key that was last checked.
func (k *keys) count() {
	if k.tally != nil {
		k.tally[bucketOf(k.key)]++
	}
	before := len(k.seen)
	if k.seen == nil || before == k.room {
		k.seen = nil
		return
	}
	k.seen[maphash.Bytes(k.seed, k.key)] = struct{}{}
	k.compared++
	if len(k.seen) == before {
		k.repeated++
	}
}
