package read

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/keycodec"
)

// This file has a Reader's calls for one row. Getter does the searching.

// Get returns a column batch whose only row is the one at key, or nil. It is valid until the next Get
// of that section. The first partitionLen bytes of key are the partition key.
func (r *Reader) Get(section row.Section, key []byte, partitionLen int) (*row.ColumnBatch, error) {
	if r.txn != nil {
		r.txn.NoteKey(r.sources.Schema.ID, key)
	}
	r.lookup.Section = section
	r.lookup.Layout = r.sources.Schema.Layouts[section]
	r.lookup.SetKey(key, partitionLen)
	return r.getters[section].Get(&r.sources, &r.lookup.Point, *r.clock.read())
}

// GetValues is Get of a row and its partition's static row, for a caller who wants only values. It sets
// those that the projections name, and reports whether there is a row. Their bytes are valid until the
// next get.
func (r *Reader) GetValues(
	key []byte, partitionLen int, wanted *[row.Sections]row.Projection, values []keycodec.Value,
) (bool, error) {
	get := &r.lookup
	get.SetKey(key, partitionLen)
	get.Values = values
	found, err := r.getSection(row.Rows, &wanted[row.Rows])
	if !found || len(wanted[row.Statics].Outputs) == 0 {
		return found, err
	}
	get.Key = key[:partitionLen]
	_, err = r.getSection(row.Statics, &wanted[row.Statics])
	return err == nil, err
}

// getSection is GetValues in one section, of the key in r.lookup.
func (r *Reader) getSection(section row.Section, wanted *row.Projection) (bool, error) {
	get := &r.lookup
	if r.txn != nil {
		r.txn.NoteKey(r.sources.Schema.ID, get.Key)
	}
	get.Section = section
	get.Layout = wanted.Layout
	get.Outputs = wanted.Outputs
	return r.getters[section].getValues(&r.sources, get, &r.clock)
}

// PurgedUpTo returns the newest timestamp of the tombstones that compaction may have purged at a
// key, or row.Never.
func (r *Reader) PurgedUpTo(key []byte) int64 {
	return r.point.Table(r.sources.Schema.ID).Purged.Map.At(key)
}

// CountGet adds one get, and the SSTables checked since the last call, to a table's counters.
func (r *Reader) CountGet(counters *metrics.Table) {
	g := &r.getters[row.Rows]
	counters.Gets.Add(g.FilesChecked, g.FilesRead)
	if g.FilesRead > g.FilesFound {
		counters.FalsePositives.Add(g.FilesRead - g.FilesFound)
	}
	g.FilesChecked = 0
	g.FilesRead = 0
	g.FilesFound = 0
}
