package transfer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// tally finds a repeated key among any number of rows without remembering them all. It
// counts the rows that were written, in buckets by a hash of the key, and then subtracts
// those that the table has. A bucket with a surplus holds a key that was written
// twice, and few enough others to remember on a second reading of the files.
type tally []int32

const tallyBuckets = 1 << 16

func bucketOf(key []byte) int { return int(crc32.ChecksumIEEE(key) % tallyBuckets) }

// checkUnique fails if the table, which was empty, has fewer rows than were written to it.
func (run *importRun) checkUnique(ctx context.Context, db *engine.DB, inputs Inputs) error {
	k := run.keys
	table, err := db.Table(run.layout.table, namesOf(run.layout.columns[:run.layout.key])...)
	if err != nil {
		return err
	}
	err = eachRow(ctx, table, func(row engine.Row) error {
		err := k.encode(row)
		k.tally[bucketOf(k.key)]--
		return err
	})
	var lost int64
	for _, surplus := range k.tally {
		lost += int64(surplus)
	}
	if err != nil || lost == 0 {
		return err
	}
	example := cmp.Or(run.findRepeat(ctx, inputs), errors.New("the files changed while they were read"))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w; the key is not unique, and %d of the rows would be lost: add a column to --key, or give --last-wins",
		example, lost)
}

// findRepeat reads the files again, and fails at a row that has the key of an earlier one.
func (run *importRun) findRepeat(ctx context.Context, inputs Inputs) error {
	// The keys of one bucket are enough to find a repeat. Those of the others are kept
	// while there is room, so that the example is mostly the first in the files.
	k := run.keys
	chosen := slices.IndexFunc(k.tally, func(surplus int32) bool { return surplus > 0 })
	earlier := map[[sha256.Size]byte]string{}
	check := func(r *record.Record) error {
		m, bad := run.source.convert(r)
		if bad != nil || k.encode(m.row) != nil || k.tally[bucketOf(k.key)] <= 0 {
			return nil //nolint:nilerr // the import has set a bad row aside
		}
		digest := sha256.Sum256(k.key)
		here := position(run.file, r.Line, r.Element)
		if first, repeated := earlier[digest]; repeated {
			return fmt.Errorf("%s: %s, as in %s", here, describeKey(run.layout, m.row), first)
		}
		if bucketOf(k.key) == chosen || len(earlier) < k.capacity/4 {
			earlier[digest] = here
		}
		return nil
	}
	return inputs(func(in Input) error { return run.eachRecord(ctx, in, check) })
}
