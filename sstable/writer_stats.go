package sstable

import (
	"bytes"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// tally gathers a file's statistics and filter entries, as it is written or checked.
type tally struct {
	Stats
	table  *schema.Table
	filter []uint64

	partition []byte // of the last row of this stream

	partitionHash, lastRoute, lastOwner uint64

	// An entry is sampled if its hash has none of the bits of mask, which widens
	// as the samples grow too many.
	samples []sample
	mask    uint64
}

type sample struct {
	hash  uint64
	death int64
}

const maxSamples = 1024

func (t *tally) reset(table *schema.Table, rowFilter bool) {
	*t = tally{table: table, filter: t.filter[:0], samples: t.samples[:0], partition: t.partition[:0]}
	t.Stats = Stats{MinTime: row.Forever, MaxTime: row.Never, MinLive: row.Forever, Deadline: row.Never, RowFilter: rowFilter}
}

// widen makes r hold the keys from first up to last, or with it if closed.
func widen(r *row.Range, first, last []byte, closed bool) {
	if r.Hi == nil || bytes.Compare(first, r.Lo) < 0 {
		r.Lo = append(r.Lo[:0], first...)
	}
	if bytes.Compare(last, r.Hi) >= 0 {
		r.Hi = append(r.Hi[:0], last...)
		if closed {
			r.Hi = append(r.Hi, 0)
		}
	}
}

// beginStream lets the next row begin a partition, though the last stream ended with it.
func (t *tally) beginStream() { t.partition = t.partition[:0] }

// add counts those of rows [from, to) of run that are of the first one's partition. It
// returns where they end, and whether they begin that partition.
func (t *tally) add(section row.Section, batch *row.ColumnBatch, from, to int) (end int, begins bool) {
	end = batch.PartitionEnd(from, to)
	key := batch.Partition(from)
	// Only a malformed block has an empty key, which must not pass for "no partition yet".
	if begins = len(key) == 0 || !bytes.Equal(key, t.partition); begins {
		t.addPartition(section, key)
	}
	t.addRows(section, batch, from, end)
	return end, begins
}

func (t *tally) addPartition(section row.Section, key []byte) {
	t.partition = append(t.partition[:0], key...)
	t.partitionHash = row.Hash(0, key)
	if section == row.Rows {
		t.Partitions++
		t.filter = append(t.filter, entry(hasRows, t.partitionHash))
	} else {
		t.filter = append(t.filter, entry(hasStatics, t.partitionHash))
	}
	if route := t.table.RouteOf(key); route != nil {
		t.addOnce(&t.lastRoute, entry(hasRoute, row.Hash(0, route)))
	}
}

func (t *tally) addOnce(last *uint64, e uint64) {
	if *last != e || e == 0 {
		t.filter = append(t.filter, e)
		*last = e
	}
}

// addRows counts rows [from, to) of run, which are of the last partition added.
func (t *tally) addRows(section row.Section, batch *row.ColumnBatch, from, to int) {
	t.Entries[section] += int64(to - from)
	widen(&t.Keys, batch.Key(from), batch.Key(to-1), true)
	if section == row.Rows {
		widen(&t.Clustering, batch.Clustering(from), batch.Clustering(to-1), true)
	}
	for i := from; i < to; i++ {
		hash := row.Hash(t.partitionHash, batch.Clustering(i))
		t.Sketch.add(hash)
		if t.RowFilter && section == row.Rows {
			t.filter = append(t.filter, entry(hasRow, hash))
		}
		// Such a row holds a marker, and all its values die with it.
		death, ttl := row.Forever, batch.TTL[i]
		if flags := batch.Flags[i]; flags == row.Marked || flags == row.Marked|row.HasNull && ttl == 0 {
			if ttl != 0 {
				death = batch.Stamp(i).Expiry()
				t.Expiring = true
			}
			t.MinLive = min(t.MinLive, batch.Time[i])
			t.addTimes(batch.Time[i], death)
		} else {
			death = t.addCells(batch.Row(i))
		}
		if hash&t.mask == 0 {
			t.addSample(hash, death)
		}
	}
}

func (t *tally) addTimes(timestamp, death int64) {
	t.MinTime = min(t.MinTime, timestamp)
	t.MaxTime = max(t.MaxTime, timestamp)
	t.Deadline = max(t.Deadline, death)
}

// addCells counts a row cell by cell, and returns when the bulk of it dies.
func (t *tally) addCells(w *row.Row) int64 {
	var bulk *row.Cell
	death := row.Never
	for c := range w.All {
		t.addTimes(c.Time, c.DeadAt())
		death = max(death, c.DeadAt())
		if c.State != row.Live {
			continue
		}
		t.MinLive = min(t.MinLive, c.Time)
		t.Expiring = t.Expiring || c.TTL != 0
		if bulk == nil || len(c.Bytes) > len(bulk.Bytes) {
			bulk = c
		}
	}
	if bulk == nil {
		t.Tombstones++
		return death
	}
	return bulk.DeadAt()
}

func (t *tally) addRangeTombstone(s row.RangeTombstone, hides int64) {
	t.Entries[RangeTombstoneStream]++
	t.Hides += hides
	if s.Extent == row.OfRoute {
		t.routeRangeTombstones++
	}
	widen(&t.Keys, s.Lo, s.Hi, false)
	t.addOnce(&t.lastOwner, entry(hasRangeTombstones, row.Hash(0, s.Lo[:s.Owner])))
	t.addTimes(s.Time, s.Wall)
	if hash := row.Hash(0, s.Lo); hash&t.mask == 0 {
		t.addSample(hash, s.Wall)
	}
}

func (t *tally) addSample(hash uint64, death int64) {
	if t.samples = append(t.samples, sample{hash, death}); len(t.samples) > maxSamples {
		t.mask = t.mask<<1 | 1
		t.samples = slices.DeleteFunc(t.samples, func(s sample) bool { return s.hash&t.mask != 0 })
	}
}

func (t *tally) finish(now int64, largest []Partition) Stats {
	deaths := make([]int64, 0, len(t.samples)+1)
	for _, s := range t.samples {
		deaths = append(deaths, s.death)
	}
	slices.Sort(deaths)
	if len(deaths) == 0 {
		deaths = append(deaths, t.Deadline)
	}
	for i := range t.Deaths {
		t.Deaths[i] = deaths[((i+1)*len(deaths)-1)/len(t.Deaths)]
	}
	t.Swept, t.Largest = now, largest
	return t.Stats
}
