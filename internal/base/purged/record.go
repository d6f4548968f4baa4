package purged

import (
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/wire"
)

// Record is what a table knows of deletes that have left no tombstone. The zero value is a
// table that knows of none.
type Record struct {
	// Map has the table's own purges, and those that imported parcels recorded.
	Map Map
	// Imported is set once the table has taken rows from a parcel. Their source may since have
	// deleted them. ImportedUpTo is then the newest of their timestamps.
	Imported     bool
	ImportedUpTo int64
}

// Empty reports whether r is the zero Record.
func (r Record) Empty() bool { return len(r.Map) == 0 && !r.Imported }

// NoteImport notes that rows stamped up to newest have come in a parcel.
func (r *Record) NoteImport(newest int64) {
	if !r.Imported || newest > r.ImportedUpTo {
		r.Imported = true
		r.ImportedUpTo = newest
	}
}

// Append appends r as manifests store it.
func (r Record) Append(dst []byte) []byte {
	dst = r.Map.Append(dst)
	dst = wire.AppendBool(dst, r.Imported)
	return binary.AppendVarint(dst, r.ImportedUpTo)
}

// ReadRecord reads what Append wrote.
func ReadRecord(in *wire.Reader) Record {
	return Record{Map: Read(in), Imported: in.Bool(), ImportedUpTo: in.Varint()}
}
