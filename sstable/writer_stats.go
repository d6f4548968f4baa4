package sstable

import (
	"bytes"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// statsCollector gathers a file's statistics and filter entries. The writer and the checker both
// use it.
type statsCollector struct {
	Stats
	table  *schema.Table
	filter []uint64 // the filter entries so far

	partition     []byte // the partition key of the stream's last row
	partitionHash uint64
	begins        []int // scratch space

	// The last filter entries for a route and for a range tombstone's owner, to skip repeats.
	lastRoute, lastOwner uint64

	// samples is a uniform sample of the entries, for Stats.ExpiryQuantiles. An entry is sampled if its hash
	// has no bit of mask set. mask gains a bit whenever there are over maxSamples.
	samples []sample
	mask    uint64
}

type sample struct {
	hash  uint64
	death int64 // when the entry is a tombstone or has expired
}

const maxSamples = 1024

func (sc *statsCollector) reset(table *schema.Table, rowFilter bool) {
	*sc = statsCollector{table: table, filter: sc.filter[:0], samples: sc.samples[:0], partition: sc.partition[:0], begins: sc.begins}
	sc.Stats = Stats{
		MinTime:      row.Forever,
		MaxTime:      row.Never,
		MinValueTime: row.Forever,
		AllDeadAt:    row.Never,
		RowFilter:    rowFilter,
	}
}

// widen extends r to cover [first, last), or [first, last] if closed.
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

// beginStream makes the next row begin a partition, even if the last stream ended in the same one.
func (sc *statsCollector) beginStream() { sc.partition = sc.partition[:0] }

// add counts rows [from, to) of batch. It returns those that begin partitions, valid until the next call.
func (sc *statsCollector) add(section row.Section, batch *row.ColumnBatch, from, to int) (begins []int) {
	if from == to {
		return nil
	}
	sc.Entries[section] += int64(to - from)
	widen(&sc.Keys, batch.Key(from), batch.Key(to-1), true)
	sc.begins = sc.begins[:0]
	for start := from; start < to; {
		end := batch.PartitionEnd(start, to)
		key := batch.Partition(start)
		// Only a malformed block has an empty key, which must not pass for "no partition yet".
		if start > from || len(key) == 0 || !bytes.Equal(key, sc.partition) {
			sc.begins = append(sc.begins, start)
			sc.addPartition(section, key)
		}
		sc.addRows(section, batch, start, end)
		start = end
	}
	sc.partition = append(sc.partition[:0], batch.Partition(to-1)...)
	return sc.begins
}

func (sc *statsCollector) addPartition(section row.Section, key []byte) {
	sc.partitionHash = row.Hash(0, key)
	if section == row.Rows {
		sc.Partitions++
		sc.filter = append(sc.filter, filterEntry(hasRows, sc.partitionHash))
	} else {
		sc.filter = append(sc.filter, filterEntry(hasStatics, sc.partitionHash))
	}
	if route := sc.table.RouteOf(key); route != nil {
		sc.addOnce(&sc.lastRoute, filterEntry(hasRoute, row.Hash(0, route)))
	}
}

// addOnce adds filter entry e unless it repeats *last, where zero means none yet.
func (sc *statsCollector) addOnce(last *uint64, e uint64) {
	if *last != e || e == 0 {
		sc.filter = append(sc.filter, e)
		*last = e
	}
}

// addRows counts rows [from, to) of batch, which belong to the last partition added.
func (sc *statsCollector) addRows(section row.Section, batch *row.ColumnBatch, from, to int) {
	allKeysEmpty := len(sc.table.Clustering) == 0 && sc.Clustering.Hi != nil // the first row has set the bounds
	if section == row.Rows && !allKeysEmpty {
		widen(&sc.Clustering, batch.Clustering(from), batch.Clustering(to-1), true)
	}
	for i := from; i < to; i++ {
		hash := row.Hash(sc.partitionHash, batch.Clustering(i))
		sc.Sketch.add(hash)
		if sc.RowFilter && section == row.Rows {
			sc.filter = append(sc.filter, filterEntry(hasRow, hash))
		}
		death := row.Forever
		flags, ttl := batch.Flags[i], batch.TTL[i]
		// Fast path: the row has a marker, and none of its cells outlives that.
		permanentWithNulls := flags == row.Marked|row.HasNull && ttl == 0
		if flags == row.Marked || permanentWithNulls {
			if ttl != 0 {
				death = batch.Stamp(i).Expiry()
				sc.Expiring = true
			}
			sc.MinValueTime = min(sc.MinValueTime, batch.Time[i])
			sc.addTimes(batch.Time[i], death)
		} else {
			death = sc.addCells(batch.Row(i))
		}
		if hash&sc.mask == 0 {
			sc.addSample(hash, death)
		}
	}
}

func (sc *statsCollector) addTimes(timestamp, death int64) {
	sc.MinTime = min(sc.MinTime, timestamp)
	sc.MaxTime = max(sc.MaxTime, timestamp)
	sc.AllDeadAt = max(sc.AllDeadAt, death)
}

// addCells counts a row cell by cell. It returns when the row's largest value expires or, if it
// has no value, when it was deleted.
func (sc *statsCollector) addCells(w *row.Row) int64 {
	var bulk *row.Cell
	death := row.Never
	for c := range w.All {
		sc.addTimes(c.Time, c.DeadAt())
		death = max(death, c.DeadAt())
		if c.State != row.Live {
			continue
		}
		sc.MinValueTime = min(sc.MinValueTime, c.Time)
		sc.Expiring = sc.Expiring || c.TTL != 0
		if bulk == nil || c.ValueLen() > bulk.ValueLen() {
			bulk = c
		}
	}
	if bulk == nil {
		sc.Tombstones++
		return death
	}
	return bulk.DeadAt()
}

func (sc *statsCollector) addRangeTombstone(tombstone row.RangeTombstone, hides int64) {
	sc.Entries[RangeTombstoneStream]++
	sc.ShadowedBytes += hides
	if tombstone.Extent == row.OfRoute {
		sc.routeRangeTombstones++
	}
	widen(&sc.Keys, tombstone.Lo, tombstone.Hi, false)
	sc.addOnce(&sc.lastOwner, filterEntry(hasRangeTombstones, row.Hash(0, tombstone.Lo[:tombstone.PrefixLen])))
	sc.addTimes(tombstone.Time, tombstone.Wall)
	if hash := row.Hash(0, tombstone.Lo); hash&sc.mask == 0 {
		sc.addSample(hash, tombstone.Wall)
	}
}

func (sc *statsCollector) addSample(hash uint64, death int64) {
	sc.samples = append(sc.samples, sample{hash: hash, death: death})
	if len(sc.samples) > maxSamples {
		sc.mask = sc.mask<<1 | 1
		sc.samples = slices.DeleteFunc(sc.samples, func(s sample) bool { return s.hash&sc.mask != 0 })
	}
}

// finish computes the quantiles in ExpiryQuantiles and returns the completed statistics.
func (sc *statsCollector) finish(now int64, largest []Partition) Stats {
	deaths := make([]int64, 0, len(sc.samples)+1)
	for _, s := range sc.samples {
		deaths = append(deaths, s.death)
	}
	slices.Sort(deaths)
	if len(deaths) == 0 {
		deaths = append(deaths, sc.AllDeadAt)
	}
	for i := range sc.ExpiryQuantiles {
		sc.ExpiryQuantiles[i] = deaths[((i+1)*len(deaths)-1)/len(sc.ExpiryQuantiles)]
	}
	sc.PurgedAt = now
	sc.Largest = largest
	return sc.Stats
}
