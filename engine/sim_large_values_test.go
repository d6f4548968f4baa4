package engine_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/sstable"
)

// drawLargeValues draws when values are stored apart, and when a flush leaves them uncompressed. In half of
// the histories none is. It has a generator of its own, so that it changes no other draw.
func (s *sim) drawLargeValues() (options sstable.LargeValueOptions, hurried func() bool) {
	random := rand.New(rand.NewPCG(s.seed, 1<<62))
	options.MinSize = []int{0, 0, 0, 0, 1, 1, 20, 5000}[random.IntN(8)]
	options.MinFileBytes = []int64{0, 0, 0, 100}[random.IntN(4)]
	// Random IDs would compress differently from run to run, and the history would not replay.
	var ids, calls atomic.Uint64
	options.NewID = func() (id sstable.FileID) {
		binary.BigEndian.PutUint64(id[:], ids.Add(1)*0x9E3779B97F4A7C15)
		return id
	}
	calmEvery := 1 + random.Uint64N(4)
	return options, func() bool { return calls.Add(1)%calmEvery != 0 }
}

// writeTie gives a cell two values with one timestamp, in two files, and merges those. Only the bytes can rank them.
func (s *sim) writeTie() {
	t := s.anyTable()
	columns := slices.DeleteFunc(t.Having(model.Regular), func(c model.Column) bool {
		return !simIsString(c.Type) && !c.Type.IsCollection() && !c.Type.HasFields()
	})
	timestamp := s.drawTimestamp(t)
	if len(columns) == 0 || timestamp == 0 {
		return
	}
	column := simPick(s, columns...)
	key := s.drawKey(t, -1)
	for range 2 {
		// The values are large if MinSize is at most 20.
		value := model.Text(fmt.Sprintf("%020d", s.rand.Uint64()))
		if column.Type.IsNested() {
			value = s.drawNested(column.Type)
		}
		if !value.Valid {
			return // a tombstone may be purged before its rival comes
		}
		w := model.Write{Table: t.Name, Key: key, Timestamp: timestamp, TTL: t.TTL, Life: model.Apart}
		w.Cells = map[string]model.Value{column.Name: value}
		set := func(ctx context.Context, in engine.Scope, opts ...engine.WriteOption) error {
			opts = append(opts, engine.Timestamp(time.UnixMicro(timestamp)), engine.ExpireApart())
			row := s.handle(in, t.Name).Row(simKeyArgs(t, key)...)
			return row.Set(ctx, engine.Columns{column.Name: simValue(column.Type, value)}, opts...)
		}
		s.commit("tie", simWrite{writes: []model.Write{w}, call: set})
		s.flushAlone()
		if s.ambiguous || s.sharedTimestamps[timestamp] || s.mayRefuseTimestamp(t, timestamp) {
			return
		}
	}
	s.compact("compact "+t.Name, func(ctx context.Context) error { return s.db.Compact(ctx, t.Name) })
}

func (s *sim) countValueFiles() {
	for _, t := range s.db.Store().Current.Peek().Tables {
		if slices.ContainsFunc(t.ValueFiles, func(f version.ValueFile) bool { return f.Retired }) {
			s.valueFileSteps++
			return
		}
	}
}
