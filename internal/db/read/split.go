package read

import (
	"context"
	"math"
	"sort"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/keycodec"
	"github.com/ringstone/ringstone/sstable"
)

// An offset is a token counted from the least, so that it is the start of a key as a number.
type offset uint64

func offsetOf(key []byte) offset       { return offset(row.KeyToken(key) - keycodec.MinToken) }
func (p offset) token() keycodec.Token { return keycodec.Token(p) + keycodec.MinToken }

// Split cuts the ring into n ranges, in order, that hold about equal shares of the bytes
// of a table.
func Split(ctx context.Context, sources version.Sources, n int) ([]keycodec.TokenRange, error) {
	sc := &scale{}
	defer sc.finder.Release()
	if err := sc.pageMap(ctx, sources, n); err != nil {
		return nil, err
	}
	total := sc.below(math.MaxUint64)
	if total == 0 || sc.err != nil {
		return keycodec.SplitRing(n), sc.err
	}
	ranges := make([]keycodec.TokenRange, n)
	var start offset
	for i := range ranges {
		// However few tokens hold data, each range gets one, since equal ends mean the whole ring.
		end := start
		last := math.MaxUint64 - offset(n-1-i)
		for share := total * float64(i+1) / float64(n); end < last; {
			if mid := end + (last-end)/2; i < n-1 && sc.below(mid+1) >= share {
				last = mid
			} else {
				end = mid + 1
			}
		}
		ranges[i] = (keycodec.TokenRange{From: (start - 1).token(), To: end.token()})
		start = end + 1
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return ranges, sc.err
}

// scale tells how much of a table lies below an offset. It asks the indexes of large files,
// and has read the rest.
type scale struct {
	runs []*version.SortedRun
	// before[r][i] is the bytes of runs[r] before its piece i.
	before [][]int64
	finder sstable.Finder
	err    error

	// marks[i] is the offset at which the rows that were read reach (i+1)*step bytes.
	marks []offset
	step  float64
}

const (
	// An index tells only which block a key is in, so files that would give each range
	// fewer bytes than this are read, up to a bound.
	leastIndexed, mostRead = 256 << 10, 32 << 20
	mostMarks              = 1 << 18
)

func (sc *scale) pageMap(ctx context.Context, sources version.Sources, n int) error {
	var size, rows int64
	for _, r := range sources.Runs {
		before := []int64{0}
		for i, p := range r.SSTs {
			before = append(before, before[i]+sc.measure(p, p.Hi))
			size += p.Stats.Bytes[sstable.RowStream]
			rows += p.Stats.Entries[sstable.RowStream]
		}
		sc.before = append(sc.before, before)
	}
	if size < min(int64(n)*leastIndexed, mostRead) {
		_, err := sc.read(ctx, &sources)
		return err
	}
	sc.runs, sources.Runs = sources.Runs, nil
	// A row in memory will take as much in a file as those that are there.
	read, err := sc.read(ctx, &sources)
	if len(sc.marks) > 0 {
		sc.step = float64(size) / float64(rows) * float64(read) / float64(len(sc.marks))
	}
	return err
}

// read makes the marks, and returns the number of rows.
func (sc *scale) read(ctx context.Context, sources *version.Sources) (rows int64, err error) {
	var m version.Merger
	m.Open(sources, &row.Scan{Range: row.Everything, Layout: sources.Schema.Layouts[row.Rows], Bulk: true, Once: true}, row.MaxRows)
	defer m.Close()
	var size float64
	for sc.step = 8; ; {
		s, err := m.Next(ctx)
		if err != nil || s.From == s.To {
			return rows, err
		}
		for i := s.From; i < s.To; i++ {
			for rows, size = rows+1, size+float64(rowSize(s.Batch, i)); size >= sc.step*float64(len(sc.marks)+1); {
				sc.mark(offsetOf(s.Batch.Key(i)))
			}
		}
	}
}

// mark adds a mark, and then keeps only every second one if they are too many.
func (sc *scale) mark(p offset) {
	if sc.marks = append(sc.marks, p); len(sc.marks) == mostMarks {
		for i := range mostMarks / 2 {
			sc.marks[i] = sc.marks[2*i+1]
		}
		sc.marks = sc.marks[:mostMarks/2]
		sc.step = 2 * sc.step
	}
}

func rowSize(batch *row.ColumnBatch, i int) int {
	size := len(batch.Key(i))
	for c, column := range batch.Layout.Columns {
		if v := &batch.Vectors[c]; v.States[i] == row.Live && column.Form == row.Bytes {
			size += len(v.Bytes[i])
		} else if v.States[i] == row.Live {
			size += 8
		}
	}
	return size
}

// below returns about how many bytes have a token before p. The greatest offset stands for
// the end of the ring.
func (sc *scale) below(p offset) float64 {
	key, marks := row.Everything.Hi, len(sc.marks)
	if p < math.MaxUint64 {
		key = row.AppendToken(nil, p.token())
		marks = sort.Search(marks, func(i int) bool { return sc.marks[i] >= p })
	}
	size := sc.step * float64(marks)
	for i, r := range sc.runs {
		if ssts := r.Overlapping(row.Range{Hi: key}); len(ssts) > 0 {
			size += float64(sc.before[i][len(ssts)-1] + sc.measure(ssts[len(ssts)-1], key))
		}
	}
	return size
}

// measure returns the bytes of a piece's rows below key.
func (sc *scale) measure(p version.VirtualSST, key []byte) int64 {
	n, err := sc.finder.Measure(p.Reader, p.Intersect(row.Range{Hi: key}))
	if err != nil {
		sc.err = err
	}
	return n
}
