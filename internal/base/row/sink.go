package row

// Sink takes a table's rows, then its static rows, then its range tombstones, each in order
// of key. What it is given is valid only during the call, and it may change the rows.
type Sink interface {
	AddRows(section Section, batch *ColumnBatch, from, to int) error
	AddRangeTombstone(tombstone RangeTombstone) error
}
