package move_test

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/parcel"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/keycodec"
)

var (
	moving  = storetest.Row{Partition: 1, Value: 10}
	staying = storetest.Row{Partition: 2, Value: 20}
)

// partitionOne selects the token of partition 1, in every table.
func partitionOne(v *version.Version) (parcel.Area, []*version.Table, error) {
	token := row.KeyToken(storetest.Key(1, 0))
	return parcel.Area{Tokens: keycodec.TokenRange{From: token - 1, To: token}}, v.Tables, nil
}

// openWith returns a database whose table "t" has some rows.
func openWith(t *testing.T, rows ...storetest.Row) (*storetest.DB, uint32) {
	t.Helper()
	db := storetest.Open(t)
	table := db.CreateTable("t")
	for _, r := range rows {
		db.Put(table, r)
	}
	return db, table
}

// export returns a parcel of partition 1, and its receipt.
func export(t *testing.T, db *storetest.DB) ([]byte, *parcel.Receipt) {
	t.Helper()
	snapshot, err := db.Reads.NewSnapshot()
	storetest.Must(t, err)
	defer snapshot.Close()
	var out bytes.Buffer
	receipt, err := db.Mover.Export(t.Context(), snapshot, &out, partitionOne)
	storetest.Must(t, err)
	return out.Bytes(), receipt
}

func importParcel(t *testing.T, db *storetest.DB, exported []byte) error {
	_, err := db.Mover.Import(t.Context(), bytes.NewReader(exported))
	return err
}

func TestMoveTakesOnlyItsRangeAndSurvivesACrash(t *testing.T) {
	source, table := openWith(t, moving, staying)
	target := storetest.Open(t)
	exported, receipt := export(t, source)
	storetest.Must(t, importParcel(t, target, exported))
	storetest.Must(t, source.Mover.DropExported(t.Context(), receipt))

	created := target.Current.Peek().Named("t").Schema.ID
	for seed := range uint64(4) {
		t.Log("seed", seed)
		source.Recover(seed).Expect(table, staying)
		target.Recover(seed).Expect(created, moving)
	}
}

func TestImportMergesAsIfTheWritesHadBeenMadeHere(t *testing.T) {
	target, table := openWith(t, storetest.Row{Partition: 1, Clustering: 1})
	source, sourceTable := openWith(t)
	source.Advance(time.Second)
	source.Commit(storetest.DeletePartition(t, sourceTable, 1))
	source.Put(sourceTable, moving, storetest.Row{Partition: 1, Clustering: 2, Value: 99})
	target.Advance(2 * time.Second)
	newest := storetest.Row{Partition: 1, Clustering: 2, Value: 1}
	target.Put(table, newest)

	exported, _ := export(t, source)
	storetest.Must(t, importParcel(t, target, exported))
	target.Expect(table, moving, newest)
}

func TestImportOfACutParcelChangesNothing(t *testing.T) {
	source, _ := openWith(t, moving)
	exported, _ := export(t, source)
	target := storetest.Open(t)
	for length := range len(exported) {
		if importParcel(t, target, exported[:length]) == nil {
			t.Fatalf("imported %d of %d bytes", length, len(exported))
		}
		if target.Current.Peek().Named("t") != nil {
			t.Fatalf("%d of %d bytes made a table", length, len(exported))
		}
	}
	storetest.Must(t, importParcel(t, target, exported))
}

func TestImportRefusesToBringBackARowWhoseTombstoneIsPurged(t *testing.T) {
	db, table := openWith(t, moving)
	exported, _ := export(t, db)
	db.Flush()
	db.Commit(storetest.DeletePartition(t, table, 1))
	storetest.Must(t, db.CompactRange(t.Context(), table, row.Everything))

	storetest.ExpectError(t, importParcel(t, db, exported), errs.ErrTimestamp)
	db.Expect(table)
}

// beginStalledImport starts an import that gets all but the last byte of its parcel. finish
// sends that byte, and returns the import's error. It must run in a synctest bubble.
func beginStalledImport(t *testing.T, db *storetest.DB, exported []byte) (finish func() error) {
	last := len(exported) - 1
	rest, sender := io.Pipe()
	result := make(chan error, 1)
	go func() {
		_, err := db.Mover.Import(t.Context(), io.MultiReader(bytes.NewReader(exported[:last]), rest))
		result <- errors.Join(err, rest.Close())
	}()
	synctest.Wait()
	return func() error {
		_, err := sender.Write(exported[last:])
		return errors.Join(err, sender.Close(), <-result)
	}
}

func TestImportsThatWouldCreateOneTableTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, _ := openWith(t, moving)
		exported, _ := export(t, source)
		target := storetest.Open(t)
		finishFirst := beginStalledImport(t, target, exported)
		finishSecond := beginStalledImport(t, target, exported)
		storetest.Must(t, errors.Join(finishFirst(), finishSecond()))
		target.Expect(target.Current.Peek().Named("t").Schema.ID, moving)
	})
}

func TestImportFailsIfItsTableIsCreatedMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, _ := openWith(t, moving)
		exported, _ := export(t, source)
		target := storetest.Open(t)
		finish := beginStalledImport(t, target, exported)
		table := target.CreateTable("t")
		storetest.ExpectError(t, finish(), errs.ErrConflict)
		target.Expect(table)
	})
}

func TestDropLeavesNoTombstoneSoTheRangeCanComeBack(t *testing.T) {
	db, table := openWith(t, moving, staying)
	exported, _ := export(t, db)
	storetest.Must(t, db.Mover.Drop(t.Context(), partitionOne))
	db.Expect(table, staying)
	storetest.Must(t, importParcel(t, db, exported))
	db.Expect(table, moving, staying)
}

func TestDropExportedRefusesARangeThatWasWrittenSinceTheExport(t *testing.T) {
	db, table := openWith(t, moving)
	_, receipt := export(t, db)
	late := storetest.Row{Partition: 1, Clustering: 1}
	db.Put(table, late)

	storetest.ExpectError(t, db.Mover.DropExported(t.Context(), receipt), errs.ErrConflict)
	db.Expect(table, moving, late)
}

func TestDropExportedRefusesARangeThatIsWrittenDuringTheDrop(t *testing.T) {
	db, table := openWith(t, moving)
	db.Flush()
	_, receipt := export(t, db)
	late := storetest.Row{Partition: 1, Clustering: 1}
	// The drop's first read of a file is for its digest, which is of a read point that is already pinned.
	db.Disk.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Read {
			db.Disk.SetHook(nil)
			db.Put(table, late)
		}
		return nil
	})

	storetest.ExpectError(t, db.Mover.DropExported(t.Context(), receipt), errs.ErrConflict)
	db.Expect(table, moving, late)
}
