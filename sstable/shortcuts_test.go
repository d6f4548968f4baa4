package sstable_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
	"github.com/ringstone/ringstone/sstable"
)

// plainContent returns partitions, small and large by turns, whose rows are all visible. Their clustering keys
// are a separator and eight bytes, and each row's temp is its timestamp.
func plainContent(partitions, largeRows int) *content {
	c := new(content)
	for p := range partitions {
		for i := range []int{largeRows, 3}[p%2] {
			w := marked(row.Stamp{Time: int64(len(c.rows[row.Rows]))})
			w.Cells = []row.Cell{
				{Column: temp, State: row.Live, Stamp: w.Marker.Stamp, Word: math.Float64bits(float64(w.Marker.Time))},
				{Column: note, State: row.Live, Stamp: w.Marker.Stamp, IsBytes: true, Bytes: fmt.Append(nil, "note ", i*i)},
			}
			c.rows[row.Rows] = append(c.rows[row.Rows], newEntry(partitionKey(p, "p"), fmt.Sprintf("%07d", i), w))
		}
	}
	c.sort()
	return c
}

// shortcutReader reads the temps of a file of plainContent, by each of the paths for plainly visible rows.
type shortcutReader struct {
	finder sstable.Finder
	start  sstable.PartitionStart
	cursor sstable.Cursor
	merge  merge.Cursor
	batch  row.ColumnBatch
	starts int // how many scans start has served
}

var errWrongRows = errors.New("wrong rows")

// check reads some rows from all[from] on by each path. It returns errWrongRows if a path gives others.
func (s *shortcutReader) check(r *sstable.Reader, all []entry, from int, reverse bool) error {
	first := &all[from]
	partition := first.key[:first.split]
	scan := &row.Scan{Range: row.Under(partition), Layout: table.Layouts[row.Rows], Partition: partition, KeyWords: true}
	scan.Lo = first.key
	var want []uint64
	var sum float64
	for _, e := range all[from:] {
		if !bytes.HasPrefix(e.key, partition) {
			break
		}
		want = append(want, e.row.Cells[0].Word)
		sum += float64(e.row.Marker.Time)
	}
	getErr := s.checkGet(r, first)
	totalErr := s.checkTotal(r, scan, sum)
	scan.Reverse = reverse
	if reverse {
		slices.Reverse(want)
	}
	return errors.Join(getErr, totalErr, s.checkScan(r, scan, want), s.checkStart(r, scan, want))
}

// outcome returns the error of a read if it has failed, and otherwise errWrongRows unless it is right.
func outcome(path string, right bool, err error) error {
	if err == nil && !right {
		return fmt.Errorf("%s: %w", path, errWrongRows)
	}
	return err
}

func (s *shortcutReader) checkGet(r *sstable.Reader, want *entry) error {
	defer s.finder.Release()
	found, err := s.finder.Find(r, want.point(row.Rows), &s.batch)
	return outcome("get", found && err == nil && s.batch.Vectors[0].Words[0] == want.row.Cells[0].Word, err)
}

// readAll returns the temps of a scan's rows, less those that are added to request, which may be nil.
func (s *shortcutReader) readAll(r *sstable.Reader, scan *row.Scan, request *total.Request) (temps []uint64, err error) {
	s.merge.Reset(scan, 10)
	defer s.merge.Close()
	s.merge.BriefRows = row.MaxRows
	s.merge.Total = request
	s.cursor.Open(r, scan, row.Everything)
	s.merge.AddWithShortcuts(&s.cursor)
	for {
		slice, err := s.merge.Next(context.Background())
		if err != nil || slice.From == slice.To {
			return temps, err
		}
		temps = append(temps, slice.Batch.Vectors[0].Words[slice.From:slice.To]...)
	}
}

func (s *shortcutReader) checkScan(r *sstable.Reader, scan *row.Scan, want []uint64) error {
	got, err := s.readAll(r, scan, nil)
	return outcome("scan", slices.Equal(got, want), err)
}

func (s *shortcutReader) checkTotal(r *sstable.Reader, scan *row.Scan, want float64) error {
	got := &total.Total{Column: scan.Layout.Columns[0], Order: total.Double}
	left, err := s.readAll(r, scan, &total.Request{Total: got})
	return outcome("total", len(left) == 0 && got.FloatSum() == want, err)
}

func (s *shortcutReader) checkStart(r *sstable.Reader, scan *row.Scan, want []uint64) error {
	defer s.start.Release()
	more, err := s.start.Open(r, nil, scan)
	if !more || err != nil {
		return err
	}
	s.starts++
	var got []uint64
	for more {
		more, err = s.start.Fill(&s.batch, 7)
		if more {
			got = append(got, s.batch.Vectors[0].Words[:s.batch.Len]...)
		}
	}
	if !s.start.Complete() {
		want = want[:min(len(got), len(want))]
	}
	return outcome("start", slices.Equal(got, want), err)
}

func TestReadsStayRightWhileTheCacheEvicts(t *testing.T) {
	budget := memory.NewBudget(4 * memory.ChunkSize)
	d := newDiskWithBudget(t, env.Memory(), sstable.Options{BlockSize: 256}, 4, budget)
	c := plainContent(40, 300)
	all := c.rows[row.Rows]
	r := d.write("d/f", c)
	cache := budget.Cache()
	var readers sync.WaitGroup
	for seed := range uint64(3) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			var s shortcutReader
			other := make([]byte, 8<<10)
			for i := range 400 {
				if err := s.check(r, all, random.IntN(len(all)), i%2 == 1); err != nil {
					t.Errorf("seed %d, read %d: %v", seed, i, err)
					return
				}
				page := cache.Put(memory.Key{File: cache.NewFile()}, nil, other)
				page.Release()
			}
			if s.starts == 0 {
				t.Errorf("seed %d: no scan began in a cached block", seed)
			}
		})
	}
	readers.Wait()
	r.Close()
	budget.Close()
	if used, _ := budget.Usage(); used >= memory.ChunkSize {
		t.Errorf("%d bytes are still pinned", used)
	}
}

// The budget stops counting a file's index when it is closed, and a Finder may be idle for long.
func TestIdleFinderKeepsLittleOfAClosedFile(t *testing.T) {
	c := plainContent(60, 100)
	r := simpleDisk(t, 128).write("d/f", c)
	var f sstable.Finder
	for _, e := range c.rows[row.Rows] {
		_, err := f.Seek(r, e.point(row.Rows))
		must(t, err)
	}
	f.Release()
	countNodes := sstable.WatchNodes(r)
	before := countNodes()
	r.Close()
	if after := countNodes(); before < 30 || after > 8 {
		t.Errorf("%d of %d nodes are kept, want only those on the way to a block or two", after, before)
	}
	runtime.KeepAlive(&f)
}
