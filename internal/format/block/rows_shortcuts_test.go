package block

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
	"github.com/ringstone/ringstone/keycodec"
)

// sample is a block as the block cache has it, and the time at which it is read.
type sample struct {
	file
	rows   Rows
	now    row.Now
	random *rand.Rand
}

func drawSample(t *rapid.T) *sample {
	s := &sample{random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
	all := shape{
		rows:         1 + s.random.IntN(200),
		perPartition: rapid.SampledFrom([]int{1000, 20}).Draw(t, "per partition"),
		clustering:   rapid.SampledFrom([]int{0, 0, 2, 3}).Draw(t, "clustering"),
		ragged:       s.random.IntN(4) == 0,
	}.entries(s.random)
	nulls := s.random.IntN(3) == 0
	expiring := s.random.IntN(4) == 0
	for i := range all {
		r := &all[i].row
		if nulls {
			r.Filter(func(c *row.Cell) bool { return c.Column == 0 || s.random.IntN(9) > 0 })
		}
		for c := range r.All {
			if expiring {
				c.TTL = 60
			}
		}
	}
	s.now.Clock = []int64{0, 0, 5064}[s.random.IntN(3)] // by the last, about half of what expires has done so
	s.reset(testLayout)
	s.add(all)
	var parsed Rows
	parsed.Open(s.builder.Encode(nil, 0, len(all)), nil)
	s.rows.OpenParsed(slices.Concat(parsed.AppendParsed(nil), parsed.Page()), nil)
	return s
}

// decode returns row i by the general path, and whether it is visible.
func (s *sample) decode(i int) (*row.ColumnBatch, bool) {
	batch := &s.batch
	batch.Reset(testLayout)
	s.rows.FillKeys(batch, i, 1, 1)
	if ref := s.rows.FillCells(batch, i, 1); ref != nil {
		s.rows.Spill(batch, 0, s.spills[binary.LittleEndian.Uint32(ref)])
	}
	return batch, batch.ResolveVisible(0, row.Never, s.now)
}

// getOfAll returns a get of every column of testLayout.
func getOfAll() *row.Get {
	get := &row.Get{Newest: row.Never, Values: make([]keycodec.Value, len(testLayout.Columns))}
	for c, column := range testLayout.Columns {
		get.Outputs = append(get.Outputs, row.Output{Column: column, Kind: keycodec.KindBlob, Index: c, Vector: c})
	}
	return get
}

func TestReadValuesEqualsTheGeneralDecode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		get := getOfAll()
		get.Horizon = s.now.Horizon()
		get.Newest = rapid.SampledFrom([]int64{row.Never, 1050}).Draw(t, "newest")
		for i := range s.rows.Len {
			batch, visible := s.decode(i)
			if !s.rows.ReadValues(i, get, new([]byte)) {
				if s.rows.AllVisible(get.Horizon) && batch.Shadows(0, get.Newest) {
					t.Fatalf("row %d is plain, but is not settled", i)
				}
				continue
			}
			hidesOthers := get.Newest == row.Never || batch.Shadows(0, get.Newest)
			if !visible || !hidesOthers {
				t.Fatalf("row %d is settled; visible %v, hides others %v", i, visible, hidesOthers)
			}
			for c, out := range get.Outputs {
				if want := out.First(batch); get.Values[c] != want {
					t.Fatalf("row %d, column %d: got %#v, want %#v", i, out.ID, get.Values[c], want)
				}
			}
		}
	})
}

func TestFillBriefEqualsTheGeneralDecode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		scan := &row.Scan{KeyWords: s.random.IntN(4) > 0, KeyFlip: s.random.Uint64()}
		var brief row.ColumnBatch
		for tries := 0; tries < 4 && s.rows.AllVisible(s.now.Horizon()); tries++ {
			from := s.random.IntN(s.rows.Len)
			dir, left := 1, s.rows.Len-from
			if tries%2 == 1 {
				dir, left = -1, from+1
			}
			brief.Reset(testLayout)
			s.rows.FillBrief(&brief, from, min(left, row.MaxRows), dir, scan)
			brief.FillIn()
			if s.rows.Bad || brief.Len == 0 {
				t.Fatalf("bad %v, %d rows", s.rows.Bad, brief.Len)
			}
			for k := range brief.Len {
				want, visible := s.decode(from + k*dir)
				var key []byte
				if len(brief.KeyWords) == 0 || k == 0 || k == brief.Len-1 {
					key = brief.Key(k)
				} else {
					key = binary.BigEndian.AppendUint64(append(bytes.Clone(brief.Partition(0)), 0x40), brief.KeyWords[k]^scan.KeyFlip)
				}
				if !visible || !bytes.Equal(key, want.Key(0)) || !bytes.Equal(brief.Partition(0), want.Partition(0)) {
					t.Fatalf("row %d: visible %v, key %x, want %x", from+k*dir, visible, key, want.Key(0))
				}
				if !slices.EqualFunc(meaning(brief.Row(k), testLayout), meaning(want.Row(0), testLayout), sameCell) {
					t.Fatalf("row %d:\n got %v\nwant %v", from+k*dir, brief.Row(k), want.Row(0))
				}
			}
		}
	})
}

// numberColumns are those of testLayout, each in every order that it can have.
var numberColumns = []total.Range{
	{Column: testLayout.Columns[0], Order: total.Signed},
	{Column: testLayout.Columns[0], Order: total.Unsigned},
	{Column: testLayout.Columns[1], Order: total.Double},
	{Column: testLayout.Columns[2], Order: total.Float},
}

// drawRequest returns a request whose filters keep all, or end at values that the block has.
func (s *sample) drawRequest() *total.Request {
	request := &total.Request{Total: new(total.Total), Horizon: s.now.Horizon()}
	columns := []total.Range{numberColumns[s.random.IntN(2)], numberColumns[2], numberColumns[3]}
	if c := s.random.IntN(len(columns) + 1); c < len(columns) {
		request.Column = columns[c].Column
		request.Order = columns[c].Order
	}
	for range s.random.IntN(3) {
		r := columns[s.random.IntN(len(columns))]
		bound := func(loose int64) int64 {
			if s.random.IntN(2) == 0 {
				return loose
			}
			batch, _ := s.decode(s.random.IntN(s.rows.Len))
			return r.Order.Rank(batch.Vectors[testLayout.Index(r.Column.ID)].Words[0])
		}
		r.Lo = bound(math.MinInt64)
		r.Hi = bound(math.MaxInt64)
		request.Where = append(request.Where, r)
	}
	return request
}

// totalByRow is AddToTotal by the general path.
func (s *sample) totalByRow(request *total.Request, from, to int) *total.Total {
	sum := &total.Total{Order: request.Order}
	for i := from; i < to; i++ {
		batch, visible := s.decode(i)
		kept := []bool{visible}
		for _, r := range request.Where {
			v := &batch.Vectors[testLayout.Index(r.Column.ID)]
			r.Narrow(kept, v.States, v.Words)
		}
		c := testLayout.Index(request.Column.ID)
		if kept[0] && c < 0 {
			sum.Count++
		} else if kept[0] && batch.Vectors[c].States[0] == row.Live {
			sum.AddWord(batch.Vectors[c].Words[0])
		}
	}
	return sum
}

func TestAddToTotalEqualsTheGeneralDecode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		for range 8 {
			got := s.drawRequest()
			if !s.rows.CanTotal(got) {
				continue
			}
			from := s.random.IntN(1 + s.rows.Len/4)
			to := s.rows.Len - s.random.IntN(1+s.rows.Len/4)
			want := s.totalByRow(got, from, to)
			s.rows.AddToTotal(got, from, to)
			sameSum := got.IntegerSum().Cmp(want.IntegerSum()) == 0 && !(math.Abs(got.FloatSum()-want.FloatSum()) > 1e-9)
			if s.rows.Bad || got.Count != want.Count || got.Min != want.Min || got.Max != want.Max || !sameSum {
				t.Fatalf("rows [%d, %d) where %v:\n got %+v\nwant %+v", from, to, got.Where, got.Total, want)
			}
		}
	})
}
