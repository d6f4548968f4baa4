package block

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

var testLayout = &row.Layout{Columns: []row.Column{
	{ID: 1, Form: row.Word}, {ID: 2, Form: row.Double}, {ID: 3, Form: row.Float},
	{ID: 7, Form: row.Bytes}, {ID: 8, Form: row.Bytes}, {ID: 200, Form: row.Bytes},
}}

type entry struct {
	partition, clustering []byte
	row                   row.Row
}

func (e *entry) key() []byte { return slices.Concat(e.partition, e.clustering) }

// shape says what kind of table to make up.
type shape struct {
	rows, perPartition int
	clustering         int  // 0: numbers, 1: awkward bytes, 2: prose, 3: none
	ragged             bool // with nulls, TTLs, tombstones, mixed stamps, large values and odd floats
	padding            int  // bytes added to each partition key
}

func (s shape) entries(random *rand.Rand) []entry {
	all := make([]entry, s.rows)
	var partition []byte
	for i := range all {
		if i == 0 || s.clustering == 3 || random.IntN(s.perPartition) == 0 {
			partition = append(binary.BigEndian.AppendUint64(nil, random.Uint64()), make([]byte, s.padding)...)
		}
		e := &all[i]
		e.partition = partition
		switch s.clustering {
		case 0:
			e.clustering = binary.BigEndian.AppendUint64([]byte{0x40}, uint64(i)*1000)
		case 1:
			for range random.IntN(14) {
				e.clustering = append(e.clustering, []byte{0, 0, 0xFF}[random.IntN(3)])
			}
		case 2:
			e.clustering = sentence(random)
		}
		s.fill(&e.row, random, i)
	}
	order := func(a, b entry) int { return bytes.Compare(a.key(), b.key()) }
	slices.SortFunc(all, order)
	return slices.CompactFunc(all, func(a, b entry) bool { return order(a, b) == 0 })
}

func (s shape) fill(r *row.Row, random *rand.Rand, i int) {
	rarely := func(n int) bool { return s.ragged && random.IntN(n) == 0 }
	usual := row.Stamp{Time: 1000 + int64(i), Wall: 5000 + random.Int64N(9)}
	if rarely(4) {
		usual.TTL = 60
	}
	stamp := func() row.Stamp {
		if rarely(20) {
			return row.Stamp{Time: 1000 + random.Int64N(1000), Wall: random.Int64N(3), TTL: random.Int64N(2)}
		}
		return usual
	}
	if rarely(15) {
		r.Deletion = row.Cell{State: row.Deleted, Stamp: row.Stamp{Time: 999, Wall: 77}}
		if rarely(2) {
			return
		}
	}
	if !rarely(5) {
		r.Marker = row.Cell{State: row.Live, Stamp: stamp()}
	}
	for _, column := range testLayout.Columns {
		c := row.Cell{Column: column.ID, State: row.Live, Stamp: stamp()}
		switch {
		case rarely(5):
			continue
		case rarely(10):
			c.State = row.Deleted
		case c.TTL != 0 && rarely(10):
			c.State = row.Expired
		case column.Form == row.Word:
			c.Word = uint64(random.Int64N(100) - 50)
		case column.Form != row.Bytes && rarely(40):
			c.Word = floatWord([]float64{math.NaN(), math.Copysign(0, -1), math.Inf(1), math.Pi, 1e-40}[random.IntN(5)], column.Form)
		case column.Form != row.Bytes:
			c.Word = floatWord(float64(random.IntN(4000)-1000)/100, column.Form)
		case rarely(150):
			c.Bytes = bytes.Repeat([]byte{byte(i)}, MinSpilledValue-1+random.IntN(2))
		case column.ID == 7:
			c.Bytes = []byte([]string{"", "ok", "failed"}[random.IntN(3)])
		case column.ID == 8:
			c.Bytes = fmt.Appendf(nil, "serial-%06d", i)
		default:
			c.Bytes = sentence(random)
		}
		c.IsBytes = c.State == row.Live && column.Form == row.Bytes
		r.Cells = append(r.Cells, c)
	}
}

// meaning returns r's cells in the layout, with the fields that mean nothing cleared.
func meaning(r *row.Row, layout *row.Layout) (cells []row.Cell) {
	for cell := range r.All {
		c := *cell
		if c.Column != 0 && !slices.ContainsFunc(layout.Columns, func(l row.Column) bool { return l.ID == c.Column }) {
			continue
		}
		if c.State == row.Deleted {
			c.TTL = 0
		} else if c.TTL == 0 {
			c.Wall = 0
		}
		cells = append(cells, c)
	}
	return cells
}

func sameCell(a, b row.Cell) bool {
	return a.Stamp == b.Stamp && a.Column == b.Column && a.State == b.State && a.IsBytes == b.IsBytes && a.Word == b.Word && bytes.Equal(a.Bytes, b.Bytes)
}

// file stands in for the SSTable around the blocks.
type file struct {
	builder   Builder
	batch     row.ColumnBatch
	partition []byte
	spills    [][]byte
	tables    []Symbols
}

func (f *file) reset(layout *row.Layout) {
	f.builder.Reset(layout)
	f.partition = nil
	f.spills = nil
	f.tables = nil
}

func (f *file) add(all []entry) {
	var w row.Row
	for _, e := range all {
		if !bytes.Equal(e.partition, f.partition) {
			f.partition = e.partition
			f.builder.StartPartition(e.partition)
		}
		f.batch.Reset(f.builder.layout)
		w.Set(&e.row)
		f.batch.SetRow(f.batch.AddKey(e.partition, e.clustering), &w)
		if RegularEnd(&f.batch, 0, 1, MinSpilledValue) > 0 {
			f.builder.Add(&f.batch, 0, 1)
			continue
		}
		f.builder.AddIrregular(&f.batch, 0, func(spill []byte) []byte {
			f.spills = append(f.spills, bytes.Clone(spill))
			return binary.LittleEndian.AppendUint32(nil, uint32(len(f.spills)-1))
		})
	}
}

func (f *file) train() {
	for _, c := range f.builder.Train(new(FSSTEncoders), 1) {
		f.tables = append(f.tables, c.Symbols())
	}
}

// trainedFile returns a file that holds enough rows to have symbol tables.
func trainedFile(s shape) (*file, []entry) {
	s.rows = 1200
	f := new(file)
	all := s.entries(rand.New(rand.NewPCG(1, 0)))
	f.reset(testLayout)
	f.add(all)
	f.train()
	return f, all
}
