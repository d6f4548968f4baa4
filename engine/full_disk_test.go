package engine_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/keycodec"
)

// blob is a row that does not compress.
type blob struct {
	Key  int `ringstone:",partition"`
	Data []byte
}

const blobSize = 16 << 10

func blobOf(key int) blob { return blob{key, noise(byte(key), blobSize)} }

// smallDisk is a database on a disk of some megabytes, real or simulated.
type smallDisk struct {
	open func() *engine.DB
	// crash leaves the database as a killed process would. Its log stays.
	crash func(*engine.DB)
	// crowd lets another program take all the room that is free.
	crowd func()
}

// drops are the ways to forget all of the table "bulk".
var drops = map[string]func(*engine.DB) error{
	"Truncate":  func(db *engine.DB) error { return db.Truncate(ctx, "bulk") },
	"DropTable": func(db *engine.DB) error { return db.DropTable(ctx, "bulk") },
	"DropRange": func(db *engine.DB) error {
		return db.DropRange(ctx, engine.Range{Tables: []string{"bulk"}, WholeRing: true})
	},
}

func blobTable(t *testing.T, db *engine.DB, name string) *engine.Table[blob] {
	t.Helper()
	return try(engine.OpenTable[blob](db, name, nil)).in(t)
}

// putBlobs writes up to n rows, one in three to the table "kept" and the others to "bulk".
// It stops at a full disk, and returns the keys in "kept".
func putBlobs(t *testing.T, db *engine.DB, n int) (keys []int) {
	t.Helper()
	bulk := blobTable(t, db, "bulk")
	kept := blobTable(t, db, "kept")
	for key := range n {
		table := bulk
		if key%3 == 0 {
			table = kept
		}
		err := table.Put(ctx, blobOf(key), engine.Written)
		if errors.Is(err, engine.ErrNoSpace) && !errors.Is(err, engine.ErrOutcomeUnknown) {
			break
		}
		succeeds(t, err)
		if table == kept {
			keys = append(keys, key)
		}
	}
	return keys
}

// checkDropFreesRoom drops a table from a disk that the database has filled or, if crowded,
// that another program has filled while all rows were in the log.
func checkDropFreesRoom(t *testing.T, disk smallDisk, drop func(*engine.DB) error, crowded, restart bool) {
	db := disk.open()
	rows := 1 << 20
	if crowded {
		rows = 300
	}
	keys := putBlobs(t, db, rows)
	if restart {
		disk.crash(db)
	}
	disk.crowd()
	if restart {
		db = disk.open()
		disk.crowd()
	}
	succeeds(t, drop(db))

	// The dropped table had twice as many rows.
	kept := blobTable(t, db, "kept")
	for i := range len(keys) {
		succeeds(t, kept.Put(ctx, blobOf(-1-i), engine.Written))
		keys = append(keys, -1-i)
	}
	succeeds(t, db.Close())

	db = disk.open()
	kept = blobTable(t, db, "kept")
	same(t, count(t, kept.Scan()), len(keys))
	for _, key := range keys {
		same(t, try(kept.Get(ctx, key)).in(t), blobOf(key))
	}
	same(t, count(t, blobTable(t, db, "bulk").Scan()), 0)
}

func simulatedSmallDisk(t *testing.T, createCost int64) smallDisk {
	r := &rig{T: t, fs: crashfs.New()}
	r.now.Store(epoch.UnixMicro())
	r.fs.SetCapacity(12 << 20)
	r.fs.SetCreateCost(createCost)
	t.Cleanup(r.abandon)
	return smallDisk{
		open: func() *engine.DB {
			r.ok(r.open())
			return r.db
		},
		crash: func(*engine.DB) {
			image := r.fs.Kill()
			r.abandon()
			r.fs = image
		},
		crowd: func() { r.fs.SetCapacity(r.fs.Used()) },
	}
}

func TestDropFreesAFullDisk(t *testing.T) {
	for name, drop := range drops {
		for _, createCost := range []int64{0, 200 << 10} {
			for _, crowded := range []bool{false, true} {
				for _, restart := range []bool{false, true} {
					t.Run(fmt.Sprint(name, " cost ", createCost, " crowded ", crowded, " restart ", restart), func(t *testing.T) {
						checkDropFreesRoom(t, simulatedSmallDisk(t, createCost), drop, crowded, restart)
					})
				}
			}
		}
	}
}

func TestDropGivesTheLogBackAtOnceOnAFullDisk(t *testing.T) {
	for name, drop := range drops {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			keys := putBlobs(t, r.db, 300)
			r.fs.SetCapacity(r.fs.Used())
			r.ok(drop(r.db))
			atMost(t, "bytes on disk", r.fs.Used(), int64(len(keys))*blobSize*11/10)
		})
	}
}

func TestDropOfPartOfEveryFileFreesAFullDisk(t *testing.T) {
	db := simulatedSmallDisk(t, 0).open()
	keys := putBlobs(t, db, 1<<20)
	mostOfRing := keycodec.TokenRange{From: math.MinInt64 / 2, To: math.MaxInt64}
	succeeds(t, db.DropRange(ctx, engine.Range{Tables: []string{"bulk", "kept"}, Tokens: mostOfRing}))
	kept := blobTable(t, db, "kept")
	for i := range keys {
		succeeds(t, kept.Put(ctx, blobOf(-1-i)))
	}
}

func TestReserveDoesNotHalveASmallDisk(t *testing.T) {
	keys := putBlobs(t, simulatedSmallDisk(t, 0).open(), 1<<20)
	atMost(t, "bytes left unused", 12<<20-3*len(keys)*blobSize, 512<<10)
}

func TestFlushSucceedsOnAFullDisk(t *testing.T) {
	r := newRig(t)
	keys := putBlobs(t, r.db, 300)
	r.fs.SetCreateCost(1)
	r.fs.SetCapacity(r.fs.Used())
	r.flush()
	same(t, len(r.files(".log")), 0)
	r.crash()
	same(t, count(t, blobTable(t, r.db, "kept").Scan()), len(keys))
}

// A copy made with hard links, as by cp -al, shares the reserve, which must then not
// become the manifest of either.
func TestSharedReserveIsNotChanged(t *testing.T) {
	r := newRig(t)
	r.ok(r.fs.Link(rigDir+"/RESERVE", "shared"))
	before := try(r.fs.ReadFile("shared")).in(r)
	r.put(r.a, "p", 1, 10)
	r.fs.SetCapacity(r.fs.Used())
	r.ok(r.db.DropTable(ctx, "a"))
	same(t, try(r.fs.ReadFile("shared")).in(r), before)
}

func TestCrashInADropOnAFullDisk(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 2000)
	r.put(r.b, "p", 1, 10)
	r.fs.SetCreateCost(1)
	r.fs.SetCapacity(r.fs.Used())
	r.crashesIn(func() { r.ok(r.db.Truncate(ctx, "a")) }, func(after *rig) {
		after.holds(after.b, "p1=10")
		if n := count(after, after.a.Scan()); n != 0 && n != 2000 {
			t.Fatalf("the truncated table has %d rows", n)
		}
		after.ok(after.db.Truncate(ctx, "a"))
		after.holds(after.b, "p1=10")
	})
}

func TestDropNeedsNoNewFile(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 10)
	r.reopen()
	r.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Create {
			return engine.ErrNoSpace
		}
		return nil
	})
	r.ok(r.db.Truncate(ctx, "a"))
	r.crash()
	r.holds(r.a, "")
}

// refuseLargeBatch commits a batch of about size bytes, which the disk must refuse.
func refuseLargeBatch(t *testing.T, db *engine.DB, size int) {
	t.Helper()
	batch := db.NewBatch()
	bulk := blobTable(t, db, "bulk").In(batch)
	for key := range size / blobSize {
		succeeds(t, bulk.Put(ctx, blobOf(key)))
	}
	fails(t, batch.Commit(ctx), engine.ErrNoSpace)
}

func TestRefusedBatchGivesItsRoomBack(t *testing.T) {
	// The smaller batch fits in the reserve, and then not in the log.
	for _, size := range []int{1 << 20, 3 << 20} {
		r := newRig(t)
		r.fs.SetCapacity(r.fs.Used() + 3<<19)
		r.put(r.a, "p", 1, 10)
		refuseLargeBatch(t, r.db, size)
		atMost(t, "bytes on disk", r.fs.Used(), 256<<10)
		r.put(r.a, "p", 2, 20)
	}
}
