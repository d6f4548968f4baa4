package merge_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
)

const (
	wordRows         = 600
	rowsPerPartition = 200
	keyFlip          = 1 << 63
)

var wordLayout = &row.Layout{Columns: []row.Column{{ID: 1, Form: row.Word}}}

// wordKey returns a key of a partition of one byte, whose clustering key is the number k.
func wordKey(k int) []byte {
	return binary.BigEndian.AppendUint64([]byte{byte(k / rowsPerPartition), keyframe.Separator}, uint64(k)^keyFlip)
}

type keyedRow struct {
	key []byte
	row row.Row
}

// briefSource hands out brief batches wherever its rows have markers. Its rows have one timestamp.
type briefSource struct {
	rows    []keyedRow // in the order of reading
	reverse bool
	bound   []byte
	time    int64
}

func (s *briefSource) Bound() ([]byte, bool)                           { return s.bound, len(s.rows) > 0 }
func (s *briefSource) Skip([]byte, int64) bool                         { return false }
func (s *briefSource) Close()                                          {}
func (s *briefSource) Newest() int64                                   { return s.time }
func (s *briefSource) AddToTotal(*total.Request, []byte) (bool, error) { return false, nil }
func (s *briefSource) FillStamps(*row.ColumnBatch)                     {} // Fill has set them

func (s *briefSource) Fill(batch *row.ColumnBatch, limit int) error {
	batch.Reset(wordLayout)
	for ; len(s.rows) > 0 && batch.Len < limit; s.rows = s.rows[1:] {
		next := s.rows[0]
		batch.SetRow(batch.AddKey(next.key[:1], next.key[1:]), &next.row)
		s.bound = next.key
		if !s.reverse {
			s.bound = row.AppendNext(nil, next.key)
		}
	}
	return nil
}

func (s *briefSource) FillBrief(batch *row.ColumnBatch, fewest, limit int, until []byte) (bool, error) {
	n := 0
	for _, next := range s.rows[:min(limit, len(s.rows))] {
		beyond := until != nil && bytes.Compare(next.key, until) < 0 == s.reverse
		if beyond || next.key[0] != s.rows[0].key[0] || next.row.Marker.State == row.Absent {
			break
		}
		n++
	}
	if n < fewest {
		batch.Reset(wordLayout)
		return false, nil
	}
	err := s.Fill(batch, n)
	batch.Brief = s
	return true, err
}

// drawSource returns a source that has about one key in every few, and merges its rows into model.
func drawSource(random *rand.Rand, few int, time int64, reverse bool, model []row.Row) *briefSource {
	s := &briefSource{reverse: reverse, bound: []byte{}, time: time}
	stamp := row.Stamp{Time: time}
	for k := range wordRows {
		if random.IntN(few) > 0 {
			continue
		}
		r := row.Row{Marker: row.Cell{State: row.Live, Stamp: stamp}}
		cell := row.Cell{Column: 1, State: row.Live, Stamp: stamp, Word: random.Uint64()}
		switch lot := random.IntN(20); {
		case few > 2 && lot < 4:
			r = row.Row{Deletion: row.Cell{State: row.Deleted, Stamp: stamp}}
		case lot == 4: // it leaves an older cell showing
		case lot == 5:
			r.Cells = []row.Cell{{Column: 1, State: row.Deleted, Stamp: stamp}}
		default:
			r.Cells = []row.Cell{cell}
		}
		s.rows = append(s.rows, keyedRow{key: wordKey(k), row: r})
		var merged row.Row
		merged.Merge(&model[k], &r)
		model[k] = merged
	}
	if reverse {
		slices.Reverse(s.rows)
		s.bound = []byte{0xFF}
	}
	return s
}

// appendVisible appends a description of what a read sees of row k, if it sees it.
func appendVisible(seen []string, k int, r *row.Row, cover int64) []string {
	if !r.Marker.Visible(cover, row.Now{}) {
		return seen
	}
	var word uint64
	if len(r.Cells) > 0 && r.Cells[0].Visible(cover, row.Now{}) {
		word = r.Cells[0].Word
	}
	return append(seen, fmt.Sprint(k, r.Marker.Time, word))
}

// readVisible describes all the rows that a read sees, and counts the overlays among the batches.
func readVisible(t *testing.T, c *merge.Cursor) (seen []string, overlays int) {
	for {
		s, err := c.Next(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if s.From == s.To {
			return seen, overlays
		}
		if _, ok := s.Batch.Brief.(*row.Overlay); ok {
			overlays++
		}
		s.Batch.FillIn()
		for i := s.From; i < s.To; i++ {
			var k uint64
			if len(s.Batch.KeyWords) > 0 {
				k = s.Batch.KeyWords[i]
			} else {
				k = binary.BigEndian.Uint64(s.Batch.Clustering(i)[1:]) ^ keyFlip
			}
			seen = appendVisible(seen, int(k), s.Batch.Row(i), s.Cover)
		}
	}
}

func TestGatheredAndOverlaidRowsEqualThoseMergedOneByOne(t *testing.T) {
	var c merge.Cursor
	allOverlays := 0
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		scan := &row.Scan{Range: row.Everything, Layout: wordLayout, Reverse: seed%2 == 1, KeyWords: true, KeyFlip: keyFlip}
		c.Reset(scan, 1+random.IntN(row.MaxRows))
		c.BriefRows = []int{0, 50, row.MaxRows}[seed%3]
		c.OmitDeleted = random.IntN(2) == 0
		model := make([]row.Row, wordRows)
		for i, few := range []int{1 + random.IntN(2), 3 + random.IntN(20), 3 + random.IntN(200)} {
			c.AddWithShortcuts(drawSource(random, few, 4*random.Int64N(int64(3*i+2))+int64(i+1), scan.Reverse, model))
		}
		lo := random.IntN(wordRows)
		deleted := row.RangeTombstone{Range: row.Range{Lo: wordKey(lo), Hi: wordKey(lo + 30)}, Time: 8}
		row.RangeTombstoneSet{}.With(deleted).AddTo(&c.RangeTombstones)

		var want []string
		for k := range model {
			cover := row.Never
			if deleted.Contains(wordKey(k)) {
				cover = deleted.Time
			}
			want = appendVisible(want, k, &model[k], cover)
		}
		if scan.Reverse {
			slices.Reverse(want)
		}
		got, overlays := readVisible(t, &c)
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n got %q\nwant %q", seed, got, want)
		}
		allOverlays += overlays
	}
	if allOverlays < 100 {
		t.Errorf("only %d overlays were tried", allOverlays)
	}
}
