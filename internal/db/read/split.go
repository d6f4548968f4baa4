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
type ringOffset uint64

func offsetOf(key []byte) ringOffset       { return ringOffset(row.KeyToken(key) - keycodec.MinToken) }
func (p ringOffset) token() keycodec.Token { return keycodec.Token(p) + keycodec.MinToken }

// Split cuts the ring into n ranges, in order, that hold about equal shares of the bytes
// of a table.
func Split(ctx context.Context, sources version.Sources, n int) ([]keycodec.TokenRange, error) {
	est := &sizeEstimator{}
	defer est.finder.Release()
	if err := est.init(ctx, sources, n); err != nil {
		return nil, err
	}
	total := est.bytesBelow(math.MaxUint64)
	if total == 0 || est.err != nil {
		return keycodec.SplitRing(n), est.err
	}
	ranges := make([]keycodec.TokenRange, n)
	var start ringOffset
	for i := range ranges {
		// However few tokens hold data, each range gets one, since equal ends mean the whole ring.
		end := start
		last := math.MaxUint64 - ringOffset(n-1-i)
		for share := total * float64(i+1) / float64(n); end < last; {
			if mid := end + (last-end)/2; i < n-1 && est.bytesBelow(mid+1) >= share {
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
	return ranges, est.err
}

// scale tells how much of a table lies below an offset. It asks the indexes of large files,
// and has read the rest.
type sizeEstimator struct {
	runs []*version.SortedRun
	// before[r][i] is the bytes of runs[r] before its piece i.
	before [][]int64
	finder sstable.Finder
	err    error

	// marks[i] is the offset at which the rows that were read reach (i+1)*step bytes.
	samples []ringOffset
	step    float64
}

const (
	// An index tells only which block a key is in, so files that would give each range
	// fewer bytes than this are read, up to a bound.
	minIndexedBytes, maxSampledBytes = 256 << 10, 32 << 20
	maxSamples                       = 1 << 18
)

func (est *sizeEstimator) init(ctx context.Context, sources version.Sources, n int) error {
	var size, rows int64
	for _, r := range sources.Runs {
		before := []int64{0}
		for i, sst := range r.SSTs {
			before = append(before, before[i]+est.measure(sst, sst.Hi))
			size += sst.Stats.Bytes[sstable.RowStream]
			rows += sst.Stats.Entries[sstable.RowStream]
		}
		est.before = append(est.before, before)
	}
	if size < min(int64(n)*minIndexedBytes, maxSampledBytes) {
		_, err := est.sampleRows(ctx, &sources)
		return err
	}
	est.runs, sources.Runs = sources.Runs, nil
	// A row in memory will take as much in a file as those that are there.
	read, err := est.sampleRows(ctx, &sources)
	if len(est.samples) > 0 {
		est.step = float64(size) / float64(rows) * float64(read) / float64(len(est.samples))
	}
	return err
}

// read makes the marks, and returns the number of rows.
func (est *sizeEstimator) sampleRows(ctx context.Context, sources *version.Sources) (rows int64, err error) {
	var m version.Merger
	m.Open(sources, &row.Scan{Range: row.Everything, Layout: sources.Schema.Layouts[row.Rows], Bulk: true, Once: true}, row.MaxRows)
	defer m.Close()
	var size float64
	for est.step = 8; ; {
		s, err := m.Next(ctx)
		if err != nil || s.From == s.To {
			return rows, err
		}
		for i := s.From; i < s.To; i++ {
			for rows, size = rows+1, size+float64(rowSize(s.Batch, i)); size >= est.step*float64(len(est.samples)+1); {
				est.addSample(offsetOf(s.Batch.Key(i)))
			}
		}
	}
}

// mark adds a mark, and then keeps only every second one if they are too many.
func (est *sizeEstimator) addSample(p ringOffset) {
	if est.samples = append(est.samples, p); len(est.samples) == maxSamples {
		for i := range maxSamples / 2 {
			est.samples[i] = est.samples[2*i+1]
		}
		est.samples = est.samples[:maxSamples/2]
		est.step = 2 * est.step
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
func (est *sizeEstimator) bytesBelow(p ringOffset) float64 {
	key, samples := row.Everything.Hi, len(est.samples)
	if p < math.MaxUint64 {
		key = row.AppendToken(nil, p.token())
		samples = sort.Search(samples, func(i int) bool { return est.samples[i] >= p })
	}
	size := est.step * float64(samples)
	for i, r := range est.runs {
		if ssts := r.Overlapping(row.Range{Hi: key}); len(ssts) > 0 {
			size += float64(est.before[i][len(ssts)-1] + est.measure(ssts[len(ssts)-1], key))
		}
	}
	return size
}

// measure returns the bytes of a piece's rows below key.
func (est *sizeEstimator) measure(sst version.VirtualSST, key []byte) int64 {
	n, err := est.finder.Measure(sst.Reader, sst.Intersect(row.Range{Hi: key}))
	if err != nil {
		est.err = err
	}
	return n
}
