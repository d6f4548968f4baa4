package transfer

import (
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
// counts the rows that were written, in buckets by a hash of the key, and then takes away
// those that the table has. A bucket with some left over holds a key that was written
// twice, and few enough others to remember on a second reading of the files.
type tally []int32

const tallyBuckets = 1 << 16

func bucketOf(key []byte) int { return int(crc32.ChecksumIEEE(key) % tallyBuckets) }

// checkUnique fails if the table, which was empty, has fewer rows than were written to it.
func (im Import) checkUnique(ctx context.Context, db *engine.DB, k *keys, inputs Inputs) error {
	table, err := db.Table(k.layout.table, namesOf(k.layout.columns[:k.layout.key])...)
	if err != nil {
		return err
	}
	cursor := table.Scan().StaticRows().Cursor(ctx)
	defer cursor.Close()
	for cursor.Next() {
		if err := k.check(cursor.Row()); err != nil {
			return err
		}
		k.tally[bucketOf(k.key)]--
	}
	if err := cursor.Err(); err != nil {
		return err
	}
	var lost int64
	for _, left := range k.tally {
		lost += int64(left)
	}
	if lost == 0 {
		return nil
	}
	example := im.findRepeat(ctx, k, inputs)
	if example == nil {
		example = errors.New("the files changed while they were read")
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w; the key is not unique, and %d of the rows would be lost: add a column to --key, or give --last-wins", example, lost)
}

// findRepeat reads the files again, and fails at a row that has the key of an earlier one.
func (im Import) findRepeat(ctx context.Context, k *keys, inputs Inputs) error {
	// The keys of one bucket are enough to find a repeat. Those of the others are kept
	// while there is room, so that the example is mostly the first in the files.
	chosen := slices.IndexFunc(k.tally, func(left int32) bool { return left > 0 })
	earlier := map[[sha256.Size]byte]string{}
	return inputs(func(in Input) error {
		_, err := im.eachRecord(ctx, k.layout, in, func(src *source, r *record.Record) error {
			sh, bad := src.convert(r)
			if bad != nil || k.check(sh.row) != nil {
				return nil //nolint:nilerr // the import has set this row aside
			}
			bucket := bucketOf(k.key)
			if k.tally[bucket] <= 0 {
				return nil
			}
			digest := sha256.Sum256(k.key)
			if first, repeated := earlier[digest]; repeated {
				return fmt.Errorf("%s: %s, as in %s", placeOf(in, r), describeKey(k.layout, sh.row), first)
			}
			if bucket == chosen || len(earlier) < k.room/4 {
				earlier[digest] = placeOf(in, r)
			}
			return nil
		})
		return err
	})
}

func placeOf(in Input, r *record.Record) string {
	if r.Line == 0 { // Parquet has no lines
		return fmt.Sprintf("%s: row %d", in.Name, r.Element)
	}
	if r.Element > 0 {
		return fmt.Sprintf("%s: line %d: element %d", in.Name, r.Line, r.Element)
	}
	return fmt.Sprintf("%s: line %d", in.Name, r.Line)
}
