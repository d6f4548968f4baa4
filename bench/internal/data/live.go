package data

// A Place names a row by the arguments to [Set.Fill].
type Place struct{ Partition, Index int }

// Live is a set together with the updates and inserts made since it was loaded, so that the right answer to a
// read is still known. It is for one goroutine.
type Live struct {
	*Set
	updates  map[Place]int64 // each adds one to the row's Number
	added    map[int]int     // rows after each partition's own
	inserted []Place
}

// NewLive returns a set as it is just after its load.
func NewLive(s *Set) *Live {
	return &Live{Set: s, updates: map[Place]int64{}, added: map[int]int{}}
}

// At maps each n below Rows to a different one of the loaded rows.
func (l *Live) At(n int) Place {
	partition, i := l.Locate(n)
	return Place{partition, i}
}

// Read makes r the row as it now stands.
func (l *Live) Read(r *Row, at Place) {
	l.Fill(r, at.Partition, at.Index)
	r.Number += l.updates[at]
}

// Update changes a row, and makes r its new version.
func (l *Live) Update(r *Row, at Place) {
	l.updates[at]++
	l.Read(r, at)
}

// Insert adds a row and makes r that row: a new partition of a [Profile] set, and otherwise
// the newest row of a partition that is chosen in proportion to its size.
func (l *Live) Insert(r *Row) {
	at := Place{Partition: l.Partitions + len(l.inserted)}
	if l.Shape != Profile {
		at.Partition = l.Scattered(len(l.inserted)).Partition
		at.Index = l.Size(at.Partition) + l.added[at.Partition]
		l.added[at.Partition]++
	}
	l.inserted = append(l.inserted, at)
	l.Read(r, at)
}

// Scattered maps a rank to one of the loaded rows, so that neighbouring ranks are far apart.
func (l *Live) Scattered(rank int) Place { return l.At(below(hash(rank, 1<<31-1), l.Rows)) }

// Latest returns the row that was inserted age inserts ago. Older ages give loaded rows, in no order.
func (l *Live) Latest(age int) Place {
	if age < len(l.inserted) {
		return l.inserted[len(l.inserted)-1-age]
	}
	return l.Scattered(age - len(l.inserted))
}

// Head returns the tally of a partition's first limit rows in clustering order, for a set that Appends.
// It leaves the last of them in r.
func (l *Live) Head(r *Row, partition, limit int) (t Tally) {
	size := l.Size(partition) + l.added[partition]
	for i := range min(size, limit) {
		if l.Shape.Descending() {
			i = size - 1 - i
		}
		l.Read(r, Place{partition, i})
		t.Add(l.Shape.Digest(r))
	}
	return t
}
