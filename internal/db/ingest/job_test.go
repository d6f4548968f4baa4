package ingest_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/ingest"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

var ingested = []storetest.Row{{Partition: 1, Clustering: 1, Value: 10}, {Partition: 1, Clustering: 2, Value: 20}}

// beginJob returns a job that has been given the ingested rows for a table. Their timestamps are
// a minute ahead of db's clock.
func beginJob(t *testing.T, db *storetest.DB, table uint32) *ingest.Job {
	t.Helper()
	source := storetest.Open(t)
	source.Advance(time.Minute)
	sourceTable := source.CreateTable("source")
	source.Put(sourceTable, ingested...)
	var r read.Reader
	_, err := r.Open(source.Reads, sourceTable, nil, nil)
	storetest.Must(t, err)
	defer r.Close()

	job, err := ingest.Begin(t.Context(), &db.Mover.Config.Config, func() error { return nil })
	storetest.Must(t, err)
	t.Cleanup(job.End)
	storetest.Must(t, job.BeginTable(db.Current.Peek().Schema(table), db.Clock.PurgeTime(), false))
	storetest.Must(t, job.BeginRun(nil))
	query := storetest.Everything()
	r.Scan(t.Context(), &query)
	for {
		more, err := r.Next()
		storetest.Must(t, err)
		if !more {
			return job
		}
		storetest.Must(t, job.AddRows(row.Rows, r.Batch, r.From, r.To))
	}
}

// install adds a job's sorted runs to a table.
func install(ctx context.Context, db *storetest.DB, id uint32, files *ingest.Files) error {
	decide := func(v *version.Version) ([]*version.Table, error) {
		table := v.Table(id)
		for _, run := range files.Runs(id) {
			table = table.Edited(version.Edit{Into: db.Versions.NewFileNumber(), Files: run})
		}
		table, err := table.Redefined(table.Schema.Definition)
		return []*version.Table{table}, err
	}
	return files.Install(ctx, decide, func(*version.File) {})
}

func TestRowsAreNeitherVisibleNorDurableUntilInstall(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	job := beginJob(t, db, table)
	storetest.Must(t, job.Finish(func(files *ingest.Files) error {
		db.Expect(table)
		recovered := db.Recover(0)
		recovered.Expect(table)
		recovered.ExpectSSTables(0)
		return install(t.Context(), db, table, files)
	}))
	job.End()

	db.Expect(table, ingested...)
	for seed := range uint64(8) {
		t.Log("seed", seed)
		db.Recover(seed).Expect(table, ingested...)
	}
}

func TestEndDeletesTheFilesThatWereNotInstalled(t *testing.T) {
	db := storetest.Open(t)
	job := beginJob(t, db, db.CreateTable("t"))
	storetest.Must(t, job.Finish(func(*ingest.Files) error { return nil }))
	db.ExpectSSTables(1)
	job.End()
	db.ExpectSSTables(0)
}

func TestInstallCanBeTriedAgainAfterDecideFails(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	errNotYet := errors.New("not yet")
	refuse := func(v *version.Version) ([]*version.Table, error) { return v.Tables, errNotYet }
	storetest.Must(t, beginJob(t, db, table).Finish(func(files *ingest.Files) error {
		if err := files.Install(t.Context(), refuse, nil); !errors.Is(err, errNotYet) {
			t.Errorf("got %v, want the error of decide", err)
		}
		return install(t.Context(), db, table, files)
	}))
	db.Expect(table, ingested...)
}

func TestLaterCommitWinsOverIngestedRowsFromAClockThatIsAhead(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	storetest.Must(t, beginJob(t, db, table).Finish(func(files *ingest.Files) error {
		return install(t.Context(), db, table, files)
	}))
	overwritten := ingested[0]
	overwritten.Value = 1
	db.Put(table, overwritten)
	db.Expect(table, overwritten, ingested[1])
}

func TestCloseEndsAJobThatWaitsForItsInput(t *testing.T) {
	// In a bubble, a Close that waited for the job would fail at once as a deadlock.
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t)
		job := beginJob(t, db, db.CreateTable("t"))
		storetest.Must(t, db.Close())
		db.ExpectSSTables(0)
		if err := job.BeginRun(nil); !errors.Is(err, errs.ErrClosed) {
			t.Errorf("the job's next step: %v, want ErrClosed", err)
		}
	})
}
