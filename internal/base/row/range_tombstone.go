package row

// Extent says what kind of delete a span came from.
type Extent uint8

// The extents, from narrow to wide. Files store these numbers.
const (
	OfRange Extent = iota
	OfPartition
	OfRoute
)

// RangeTombstone is a tombstone over a range of keys, or what is left of one where newer
// spans or a file's edge have cut it. It hides every cell in the range whose
// timestamp is at most its own.
type RangeTombstone struct {
	Range
	Time, Wall int64
	Extent     Extent
	// Owner is the length of the partition key, or for OfRoute the route, that
	// both bounds begin with.
	Owner int
}

// Beats reports whether s wins over t where they overlap.
func (s *RangeTombstone) Beats(t *RangeTombstone) bool {
	switch {
	case s.Time != t.Time:
		return s.Time > t.Time
	case s.Wall != t.Wall:
		return s.Wall > t.Wall
	}
	return s.Extent > t.Extent
}

// RangeTombstoneSource looks up sorted spans that do not overlap.
type RangeTombstoneSource interface {
	// Find returns the first span that ends above edge or, in reverse, the last
	// that starts below it. Its bounds are lent until the next call.
	Find(bound []byte, reverse bool) (RangeTombstone, bool, error)
}
