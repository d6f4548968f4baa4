package row

// Extent says what kind of delete a range tombstone came from.
type Extent uint8

// The extents, from narrow to wide. Files store these numbers.
const (
	OfRange Extent = iota
	OfPartition
	OfRoute
)

// RangeTombstone deletes a range of keys: it hides every cell in the range whose timestamp is at
// most its own. It may be only a fragment of the original delete, cut by newer range tombstones or
// at the bounds of a file.
type RangeTombstone struct {
	Range
	Time, Wall int64
	Extent     Extent
	// PrefixLen is the length of the partition key, or for OfRoute the route, that
	// both bounds begin with.
	PrefixLen int
}

// Beats reports whether s wins over t where they overlap.
func (tombstone *RangeTombstone) Beats(t *RangeTombstone) bool {
	switch {
	case tombstone.Time != t.Time:
		return tombstone.Time > t.Time
	case tombstone.Wall != t.Wall:
		return tombstone.Wall > t.Wall
	}
	return tombstone.Extent > t.Extent
}

// RangeTombstoneSource looks up range tombstones that are sorted and do not overlap.
type RangeTombstoneSource interface {
	// Find returns the first range tombstone that ends above bound or, in reverse, the last that
	// starts below it. Its bounds are valid until the next call.
	Find(bound []byte, reverse bool) (RangeTombstone, bool, error)
}
