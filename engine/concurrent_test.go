package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// busyRig flushes and compacts all the time, and lets others run at each I/O.
func busyRig(t *testing.T) *rig {
	r := newRig(t, tinyFiles, tinyMemtables, inBackground)
	r.fs.SetHook(func(crashfs.Op) error { runtime.Gosched(); return nil })
	return r
}

// together runs n goroutines, each with its own seeded source, and fails on any error.
func together(t *testing.T, n int, fn func(id int, rng *rand.Rand) error) {
	t.Helper()
	seed := rand.Uint64()
	errs := make([]error, n)
	t.Log("seed", seed)
	var wg sync.WaitGroup
	for id := range n {
		wg.Go(func() { errs[id] = fn(id, rand.New(rand.NewPCG(seed, uint64(id)))) })
	}
	wg.Wait()
	succeeds(t, errors.Join(errs...))
}

func (r *rig) didBackgroundWork(table string) {
	r.Helper()
	eventually(r.T, "there has been a flush and a compaction", func() bool { return r.stats(table).Compacted > 0 })
}

// access is one operation on a register, in which zero stands for no row.
type access struct {
	kind       string
	key, value int
}

// apply does the access, and returns the value that it saw.
func (a access) apply(r *rig, d engine.Durability) (saw int, err error) {
	row := item{P: fmt.Sprint(a.key), V: a.value}
	get := func(t items) error {
		got, err := t.Get(ctx, row.P, 0)
		saw = got.V
		if errors.Is(err, engine.ErrNotFound) {
			return nil
		}
		return err
	}
	switch a.kind {
	case "get":
		err = get(r.a)
	case "query":
		err = r.a.Partition(row.P).Each(ctx, func(i item) error { saw = i.V; return nil })
	case "put":
		err = r.a.Put(ctx, row, d)
	case "delete":
		err = r.a.Partition(row.P).DeleteAll(ctx, d)
	case "swap":
		err = r.db.Update(ctx, func(tx *engine.Tx) error {
			err := get(r.a.In(tx))
			runtime.Gosched()
			return errors.Join(err, r.a.In(tx).Put(ctx, row))
		}, d)
	}
	return saw, err
}

var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byKey := map[int][]porcupine.Operation{}
		for _, op := range history {
			key := op.Input.(access).key
			byKey[key] = append(byKey[key], op)
		}
		return slices.Collect(maps.Values(byKey))
	},
	Init: func() any { return 0 },
	Step: func(state, input, saw any) (bool, any) {
		switch a := input.(access); a.kind {
		case "put":
			return true, a.value
		case "delete":
			return true, 0
		case "swap":
			return saw == state, a.value
		}
		return saw == state, state
	},
}

func TestConcurrentCallsAreLinearizable(t *testing.T) {
	const clients = 6
	r := busyRig(t)
	n := sized(4000, 1000)
	kinds := []string{"get", "query", "put", "put", "swap", "swap", "delete"}
	history := make([]porcupine.Operation, clients*n)
	var ticks atomic.Int64
	together(t, clients, func(id int, rng *rand.Rand) error {
		for i := id * n; i < (id+1)*n; i++ {
			a := access{kinds[rng.IntN(len(kinds))], rng.IntN(8), i + 1}
			start := ticks.Add(1)
			saw, err := a.apply(r, engine.Durability(rng.IntN(3)))
			if err != nil {
				return err
			}
			history[i] = porcupine.Operation{ClientId: id, Input: a, Output: saw, Call: start, Return: ticks.Add(1)}
		}
		return nil
	})
	r.didBackgroundWork("a")
	same(t, porcupine.CheckOperationsTimeout(registers, history, time.Minute), porcupine.Ok)
}

func TestConcurrentTransfersKeepTheirSum(t *testing.T) {
	const accounts, writers, balance = 20, 4, 100
	r := busyRig(t)
	for i := range accounts {
		r.put(r.a, fmt.Sprint(i), 0, balance)
	}
	transfer := func(rng *rand.Rand) error {
		from := rng.IntN(accounts)
		to := rng.IntN(accounts)
		amount := rng.IntN(50)
		add := func(t items, account, amount int) error {
			return t.Row(fmt.Sprint(account), 0).Modify(ctx, func(i *item) error { i.V += amount; return nil })
		}
		return r.db.Update(ctx, func(tx *engine.Tx) error {
			err := add(r.a.In(tx), from, -amount)
			runtime.Gosched()
			return errors.Join(err, add(r.a.In(tx), to, amount))
		}, engine.Durability(rng.IntN(3)))
	}
	bySum := func(t items) (sum int, err error) {
		err = t.Scan().Each(ctx, func(i item) error { sum += i.V; return nil })
		return sum, err
	}
	audits := []func() (int, error){
		func() (int, error) { return bySum(r.a) },
		func() (sum int, _ error) {
			s, err := r.db.Snapshot()
			if err != nil {
				return 0, err
			}
			defer s.Close()
			for i := 0; i < accounts && err == nil; i++ {
				var row item
				row, err = r.a.In(s).Get(ctx, fmt.Sprint(i), 0)
				sum += row.V
				runtime.Gosched()
			}
			return sum, err
		},
		func() (int, error) {
			reader := r.twin(r.fs, readOnly)
			err := reader.open()
			if errors.Is(err, engine.ErrConflict) {
				return accounts * balance, nil // a read-only open may give up if the files change too often
			}
			if err != nil {
				return 0, err
			}
			defer reader.db.Close()
			return bySum(reader.a)
		},
	}
	var finished atomic.Int32
	together(t, writers+len(audits), func(id int, rng *rand.Rand) (err error) {
		if id < writers {
			defer finished.Add(1)
			for i := 0; i < sized(1500, 400) && err == nil; i++ {
				err = transfer(rng)
			}
			return err
		}
		for ; finished.Load() < writers; runtime.Gosched() {
			if sum, err := audits[id-writers](); err != nil || sum != accounts*balance {
				return errors.Join(err, fmt.Errorf("audit %d found a sum of %d", id-writers, sum))
			}
		}
		return nil
	})
	r.didBackgroundWork("a")
	r.crash()
	same(t, try(bySum(r.a)).in(t), accounts*balance)
}

func TestConcurrentUpdatesOfOneRowAllSucceed(t *testing.T) {
	const writers = 32
	r := busyRig(t)
	n := sized(100, 30)
	r.put(r.a, "p", 0, 0)
	var finished atomic.Int32
	together(t, writers+1, func(id int, _ *rand.Rand) (err error) {
		if id == writers { // this one writes without reading
			for finished.Load() < writers && err == nil {
				err = r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7})
			}
			return err
		}
		defer finished.Add(1)
		for i := 0; i < n && err == nil; i++ {
			err = r.a.Row("p", 0).Modify(ctx, func(i *item) error { i.V++; runtime.Gosched(); return nil })
		}
		return err
	})
	same(t, try(r.a.Get(ctx, "p", 0)).in(t).V, writers*n)
}

// interrupt runs the calls again and again, and stops them at their nth I/O or else
// after a few rounds. A goroutine that is left over fails the synctest bubble.
func interrupt(t *testing.T, n int, closing bool, choose func([]call) []call) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, tinyFiles, tinyMemtables, inBackground)
		r.readyForCalls()
		calls := choose(everyCall(r.db, r.a))
		work, cancel := context.WithCancel(ctx)
		defer cancel()
		want := context.Canceled
		stop := func() error { cancel(); return nil }
		if closing {
			want, stop = engine.ErrClosed, r.db.Close
		}
		due := make(chan struct{})
		ring := sync.OnceFunc(func() { close(due) })
		var ios atomic.Int64
		r.fs.SetHook(func(crashfs.Op) error {
			if ios.Add(1) == int64(n) {
				ring()
			}
			runtime.Gosched()
			return nil
		})
		errs := make([]error, len(calls)+1)
		var wg sync.WaitGroup
		for i, c := range calls {
			wg.Go(func() {
				defer ring()
				for round := 0; ; round++ {
					err := c.do(work)
					if errors.Is(err, want) {
						return
					}
					// Another call's delete may have been purged before the back-dated write comes.
					rightlyRefused := len(calls) > 1 && c.name == "Put with a timestamp" && errors.Is(err, engine.ErrTimestamp)
					if err != nil && !rightlyRefused {
						errs[i] = fmt.Errorf("%s, stopped at I/O %d: %w", c.name, n, err)
						return
					}
					runtime.Gosched()
					if round == 20 {
						ring()
					}
				}
			})
		}
		<-due
		errs[len(calls)] = stop()
		wg.Wait()
		r.ok(errors.Join(errs...))
		if !closing {
			r.put(r.a, "p", 2, 2)
			r.ok(r.db.Close())
		}
		same(t, r.fs.OpenFiles(), 0)
		r.crash()
		same(t, count(t, r.a.Partition("p").Query), 300)
	})
}

func TestConcurrentCloseAndCancelLeakNothing(t *testing.T) {
	r := newRig(t)
	for _, closing := range []bool{true, false} {
		for i, c := range everyCall(r.db, r.a) {
			t.Run(fmt.Sprint(c.name, " closing ", closing), func(t *testing.T) {
				for n := 1; n < 60; n += 1 + n/2 + sized(0, 15) {
					interrupt(t, n, closing, func(all []call) []call { return []call{all[i], all[i]} })
				}
			})
		}
		t.Run(fmt.Sprint("all at once closing ", closing), func(t *testing.T) {
			for n := 1; n < 600; n += sized(40, 150) {
				interrupt(t, n, closing, func(all []call) []call { return all })
			}
		})
	}
}

func TestConcurrentOpenTablesMakeOneTable(t *testing.T) {
	r := newRig(t)
	var wg sync.WaitGroup
	errs := make([]error, 8)
	for i := range errs {
		wg.Go(func() {
			errs[i] = [...]func(*rig, string, *engine.TableOptions) error{opens[profile], opens[briefProfile]}[i%2](r, "profiles", nil)
		})
	}
	wg.Wait()
	same(r, errs, make([]error, 8))
	same(r, len(try(r.db.Schema("profiles")).in(r).Columns), 3)
}
