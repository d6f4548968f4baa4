package engine_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
)

// The environment of a writer that is to be killed.
const writerDir, writerDurability = "RINGSTONE_TEST_WRITER_DIR", "RINGSTONE_TEST_WRITER_DURABILITY"

// ledger is a database in which commit n adds entry n and sets the total to n+1.
type ledger struct {
	db      *engine.DB
	entries *engine.Table[note]
	total   items
}

func openLedger(t *testing.T, dir string, opts *engine.Options) ledger {
	db := try(engine.OpenWith(dir, opts, func(c *store.Config) { c.MemtableSize = 32 << 10 })).in(t)
	t.Cleanup(func() { _ = db.Close() }) // the test may have closed it
	return ledger{db, try(engine.OpenTable[note](db, "entries", nil)).in(t), try(engine.OpenTable[item](db, "total", nil)).in(t)}
}

func ledgerEntry(n int) note {
	return note{fmt.Sprint(n % 7), n, fmt.Sprintf("%x", noise(byte(n), 100+n%13*100))}
}

func (l ledger) commit(n int) error {
	b := l.db.NewBatch()
	// Commit reports the errors of both puts.
	_ = l.entries.In(b).Put(ctx, ledgerEntry(n))
	_ = l.total.In(b).Put(ctx, item{P: "total", V: n + 1})
	return b.Commit(ctx)
}

// length checks that the ledger is a prefix of whole commits, and returns how many.
func (l ledger) length(t *testing.T) (n int) {
	t.Helper()
	succeeds(t, l.total.Scan().Each(ctx, func(i item) error { n = i.V; return nil }))
	entries := 0
	succeeds(t, l.entries.Scan().Each(ctx, func(e note) error {
		entries++
		if e.C >= n || e != ledgerEntry(e.C) {
			return fmt.Errorf("entry %d is wrong, or beyond the total of %d", e.C, n)
		}
		return nil
	}))
	same(t, entries, n)
	return n
}

// writeUntilKilled prints 0 when it starts, and then the length after each commit.
func writeUntilKilled(t *testing.T, dir string) {
	fmt.Println(0)
	d := try(strconv.ParseUint(os.Getenv(writerDurability), 10, 8)).in(t)
	l := openLedger(t, dir, &engine.Options{Durability: engine.Durability(d)})
	for n := l.length(t); ; n++ {
		succeeds(t, l.commit(n))
		fmt.Println(n + 1) // ends the process if its parent has gone
	}
}

// killWriter starts a writer, calls running once it has printed some lines, kills it,
// and returns the last length that it acknowledged.
func killWriter(t *testing.T, dir string, d engine.Durability, lines int, running func()) (acknowledged int) {
	cmd := exec.CommandContext(t.Context(), try(os.Executable()).in(t), "-test.run=^TestKilledWriterLosesNothing$")
	cmd.Env = append(os.Environ(), writerDir+"="+dir, fmt.Sprint(writerDurability, "=", int(d)))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out := bufio.NewScanner(try(cmd.StdoutPipe()).in(t))
	succeeds(t, cmd.Start())
	var unexpected []string
	for out.Scan() {
		n, err := strconv.Atoi(out.Text())
		if err != nil {
			unexpected = append(unexpected, out.Text())
			continue
		}
		acknowledged = n
		lines--
		if lines == 0 {
			running()
			succeeds(t, cmd.Process.Kill())
		}
	}
	exit := cmd.Wait()
	if lines > 0 || len(unexpected) > 0 || stderr.Len() > 0 {
		t.Fatalf("the writer ended with %v:\n%s\n%s", exit, strings.Join(unexpected, "\n"), &stderr)
	}
	return acknowledged
}

func TestKilledWriterLosesNothing(t *testing.T) {
	if dir := os.Getenv(writerDir); dir != "" {
		writeUntilKilled(t, dir)
	}
	for name, d := range map[string]engine.Durability{"synced": engine.Synced, "written": engine.Written} {
		t.Run(name, func(t *testing.T) {
			seed := rand.Uint64()
			t.Log("seed", seed)
			dir := t.TempDir()
			rng := rand.New(rand.NewPCG(seed, 0))
			length := 0
			for round := range sized(12, 4) {
				lines := 2 + rng.IntN(150)
				running := func() { fails(t, errOf(engine.Open(dir, nil)), engine.ErrLocked) }
				if round%4 == 3 { // while it recovers
					lines = 1
					running = func() { time.Sleep(time.Duration(rng.IntN(3000)) * time.Microsecond) }
				}
				minLength := max(length, killWriter(t, dir, d, lines, running))
				// After a read-only check it is the next writer that recovers.
				l := openLedger(t, dir, &engine.Options{ReadOnly: round%2 == 0})
				length = l.length(t)
				if length < minLength || length > minLength+1 {
					t.Fatalf("round %d: %d commits remain, and %d were acknowledged", round, length, minLength)
				}
				succeeds(t, l.db.Close())
			}
		})
	}
}

// churnDir is in the environment of a writer that is to work as fast as it can.
const churnDir = "RINGSTONE_TEST_CHURN_DIR"

// churn commits, flushes, compacts and changes the schema, each as fast as it can. It
// prints the ledger's length after each commit.
func churn(t *testing.T, dir string) {
	l := openLedger(t, dir, &engine.Options{Durability: engine.Written})
	spare := engine.Schema{Name: "spare", Columns: l.total.Columns()}
	for _, work := range []func() error{
		func() error { return l.db.Flush(ctx) },
		func() error { return l.db.Compact(ctx, "entries", "total") },
		func() error { return errors.Join(l.db.CreateTable(ctx, spare), l.db.DropTable(ctx, spare.Name)) },
	} {
		go func() {
			for {
				if err := work(); err != nil {
					fmt.Println(err)
				}
			}
		}()
	}
	for n := 0; ; n++ {
		succeeds(t, l.commit(n))
		fmt.Println(n + 1) // ends the process if its parent has gone
	}
}

func TestReadAndBackUpWithAConcurrentWriterProcess(t *testing.T) {
	if dir := os.Getenv(churnDir); dir != "" {
		churn(t, dir)
	}
	dir := t.TempDir()
	backup := t.TempDir()
	cmd := exec.CommandContext(t.Context(), try(os.Executable()).in(t), "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), churnDir+"="+dir)
	cmd.Stderr = os.Stderr
	out := bufio.NewScanner(try(cmd.StdoutPipe()).in(t))
	succeeds(t, cmd.Start())
	var acknowledged atomic.Int64
	var reading sync.WaitGroup
	reading.Go(func() {
		for out.Scan() {
			n, err := strconv.ParseInt(out.Text(), 10, 64)
			acknowledged.Store(n)
			if err != nil {
				t.Error("the writer says:", out.Text())
			}
		}
	})
	defer func() {
		_ = cmd.Process.Kill() // if it has ended, it has said why
		reading.Wait()
		_ = cmd.Wait()
	}()

	minLength := 0
	for round := range sized(30, 10) {
		eventually(t, "the writer commits", func() bool { return int(acknowledged.Load()) > minLength })
		minLength = int(acknowledged.Load())
		l := openLedger(t, dir, &engine.Options{ReadOnly: true})
		length := l.length(t)
		if length < minLength {
			t.Fatalf("round %d: %d commits are seen, and %d were acknowledged", round, length, minLength)
		}
		if round%5 == 0 {
			succeeds(t, errOf(l.db.Backup(ctx, backup)))
			copied := openLedger(t, backup, &engine.Options{ReadOnly: true})
			same(t, copied.length(t), length)
			succeeds(t, copied.db.Close())
		}
		succeeds(t, l.db.Close())
	}
}
