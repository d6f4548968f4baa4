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

// A ringOffset is a token's distance from the minimum token. It equals the first eight bytes of a
// key, read as an unsigned number.
type ringOffset uint64

func offsetOf(key []byte) ringOffset       { return ringOffset(row.KeyToken(key) - keycodec.MinToken) }
func (p ringOffset) token() keycodec.Token { return keycodec.Token(p) + keycodec.MinToken }

// Split divides the token ring into n ranges, in order, that hold about equal shares of a table's
// bytes.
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
		// Binary search for the range's last token. Every range gets at least one token, because
		// equal ends would mean the whole ring.
		end := start
		last := math.MaxUint64 - ringOffset(n-1-i)
		wantBytes := total * float64(i+1) / float64(n)
		for end < last {
			mid := end + (last-end)/2
			if i < n-1 && est.bytesBelow(mid+1) >= wantBytes {
				last = mid
			} else {
				end = mid + 1
			}
		}
		ranges[i] = keycodec.TokenRange{From: (start - 1).token(), To: end.token()}
		start = end + 1
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return ranges, est.err
}

// sizeEstimator estimates how many of a table's bytes lie below a ring offset. It uses the indexes
// of the SSTables if they are large enough, and samples the rows of all other sources.
type sizeEstimator struct {
	runs []*version.SortedRun
	// before[r][i] is the bytes of runs[r] before its virtual SSTable i.
	before [][]int64
	finder sstable.Finder
	err    error

	// samples[i] is the offset at which the sampled rows reach (i+1)*step bytes.
	samples []ringOffset
	step    float64
}

const (
	// An index is accurate only to a block. So SSTables are sampled instead if they hold less
	// than minIndexedBytes for each range, and less than maxSampledBytes in all.
	minIndexedBytes = 256 << 10
	maxSampledBytes = 32 << 20
	// maxSamples bounds the memory that the samples take.
	maxSamples = 1 << 18
)

// init prepares est for splitting the sources into n ranges.
func (est *sizeEstimator) init(ctx context.Context, sources version.Sources, n int) error {
	var size, linked, rows int64
	for _, r := range sources.Runs {
		before := []int64{0}
		for i, sst := range r.SSTs {
			before = append(before, before[i]+est.measure(sst, sst.Hi))
			size += sst.Stats.Bytes[sstable.RowStream]
			linked += sst.LargeValues.Linked
			rows += sst.Stats.Entries[sstable.RowStream]
		}
		est.before = append(est.before, before)
	}
	if size < min(int64(n)*minIndexedBytes, maxSampledBytes) {
		_, err := est.sampleRows(ctx, &sources)
		return err
	}
	est.runs = sources.Runs
	sources.Runs = nil
	sampledRows, err := est.sampleRows(ctx, &sources)
	if len(est.samples) > 0 {
		// Rescale, assuming that a memtable's row will take as many bytes as the mean row on disk.
		bytesPerRow := float64(size+linked) / float64(rows)
		est.step = bytesPerRow * float64(sampledRows) / float64(len(est.samples))
	}
	return err
}

// sampleRows scans the sources to fill est.samples, and returns the number of rows.
func (est *sizeEstimator) sampleRows(ctx context.Context, sources *version.Sources) (rows int64, err error) {
	var m version.Merger
	scan := row.Scan{Range: row.Everything, Layout: sources.Schema.Layouts[row.Rows], Bulk: true, BypassCache: true}
	scan.KeepReferences = true // only the lengths matter, and not which of two tied values wins
	m.Open(sources, &scan, row.MaxRows)
	defer m.Close()
	var size float64
	est.step = 8
	for {
		s, err := m.Next(ctx)
		if err != nil || s.From == s.To {
			return rows, err
		}
		for i := s.From; i < s.To; i++ {
			rows++
			size += float64(rowSize(s.Batch, i))
			for size >= est.step*float64(len(est.samples)+1) {
				est.addSample(offsetOf(s.Batch.Key(i)))
			}
		}
	}
}

// addSample appends a sample. At maxSamples it drops every other one and doubles the step.
func (est *sizeEstimator) addSample(p ringOffset) {
	est.samples = append(est.samples, p)
	if len(est.samples) == maxSamples {
		for i := range maxSamples / 2 {
			est.samples[i] = est.samples[2*i+1]
		}
		est.samples = est.samples[:maxSamples/2]
		est.step = 2 * est.step
	}
}

func rowSize(batch *row.ColumnBatch, i int) int {
	size := len(batch.Key(i))
	if batch.Flags[i]&row.Mixed != 0 {
		for _, cell := range batch.Row(i).Cells {
			if cell.IsReference {
				size += int(cell.ValueLen()) - len(cell.Bytes) // below, it counts as its own bytes
			}
		}
	}
	for c, column := range batch.Layout.Columns {
		v := &batch.Vectors[c]
		if v.States[i] != row.Live {
			continue
		}
		if column.Form == row.Bytes {
			size += len(v.Bytes[i])
		} else {
			size += 8
		}
	}
	return size
}

// bytesBelow estimates how many bytes have a token before p. The maximum offset stands for the end
// of the ring.
func (est *sizeEstimator) bytesBelow(p ringOffset) float64 {
	key := row.Everything.Hi
	samples := len(est.samples)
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

// measure returns the bytes of a virtual SSTable's rows below key.
func (est *sizeEstimator) measure(sst version.VirtualSST, key []byte) int64 {
	n, err := est.finder.EstimateSize(sst.Reader, sst.Intersect(row.Range{Hi: key}))
	if err != nil {
		est.err = err
	}
	return n
}
