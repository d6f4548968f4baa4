package wal

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
)

// countingFS counts the syncs of the files that it creates.
type countingFS struct {
	env.FS
	syncs *atomic.Int64
}

type countingFile struct {
	env.File
	syncs *atomic.Int64
}

func (c countingFS) Create(name string) (env.File, error) {
	f, err := c.FS.Create(name)
	return countingFile{f, c.syncs}, err
}

func (c countingFile) Sync() error {
	c.syncs.Add(1)
	return c.File.Sync()
}

// BenchmarkCommit appends 64-byte records to a real file and waits for each.
func BenchmarkCommit(b *testing.B) {
	for mode, name := range []string{Synced: "synced", Written: "written", Buffered: "buffered"} {
		for _, writers := range []int{1, 64} {
			b.Run(fmt.Sprintf("%s/writers=%d", name, writers), func(b *testing.B) {
				var syncs atomic.Int64
				w, err := Create(env.New(countingFS{env.OS(), &syncs}, nil), b.TempDir(), 1)
				if err != nil {
					b.Fatal(err)
				}
				defer w.Discard()
				record := make([]byte, 64)
				b.ReportAllocs()
				b.ResetTimer()
				var group sync.WaitGroup
				for first := range writers {
					group.Go(func() {
						for i := first; i < b.N; i += writers {
							p, err := w.Append(record[:8], record[8:])
							if err == nil {
								err = w.Wait(p, Durability(mode))
							}
							if err != nil {
								b.Error(err)
								return
							}
						}
					})
				}
				group.Wait()
				b.StopTimer()
				if Durability(mode) == Synced {
					b.ReportMetric(float64(b.N)/float64(syncs.Load()), "records/sync")
				}
			})
		}
	}
}

// BenchmarkAppend measures queueing and framing 64-byte records, on a file system in memory.
func BenchmarkAppend(b *testing.B) {
	const recordsPerSegment = 1 << 16
	w, err := Create(env.New(env.Memory(), nil), ".", 1)
	ok(b, err)
	defer w.Discard()
	record := make([]byte, 64)
	b.SetBytes(int64(len(record)))
	b.ReportAllocs()
	for b.Loop() {
		p, err := w.Append(record[:8], record[8:])
		if err != nil {
			b.Fatal(err)
		}
		if err := w.Wait(p, Buffered); err != nil {
			b.Fatal(err)
		}
		if p%recordsPerSegment == 0 { // keeps the memory in use bounded
			ok(b, w.Rotate())
			ok(b, w.Retire(w.Segment()))
		}
	}
}

// BenchmarkReplay replays a log of 64-byte records, on a file system in memory.
func BenchmarkReplay(b *testing.B) {
	const records, recordSize = 10_000, 64
	e := env.New(env.Memory(), nil)
	w, err := Create(e, ".", 1)
	ok(b, err)
	for range records {
		p, err := w.Append(nil, make([]byte, recordSize))
		ok(b, err)
		ok(b, w.Wait(p, Written))
	}
	ok(b, w.Close())
	b.SetBytes(records * recordSize)
	b.ReportAllocs()
	for b.Loop() {
		replayed := 0
		_, err := Replay(e, ".", 1, func(Record) error {
			replayed++
			return nil
		})
		if err != nil || replayed != records {
			b.Fatalf("replayed %d records, %v; want %d", replayed, err, records)
		}
	}
}
