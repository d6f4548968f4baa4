package clock_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

const (
	second = int64(1e6)
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// machine has clocks that tests set, and a database's Clock on them.
type machine struct {
	*clock.Clock
	wall, elapsed int64
	log           bytes.Buffer
}

func newMachine(wall int64) *machine {
	m := &machine{wall: wall}
	m.open(manifest.Counters{Clock: wall})
	return m
}

func (m *machine) env() env.Env {
	e := env.New(env.Memory(), func() time.Time { return time.UnixMicro(m.wall) })
	return e.WithMonotonic(func() time.Duration { return time.Duration(m.elapsed) * time.Microsecond })
}

func (m *machine) open(from manifest.Counters) {
	m.Clock = clock.New(m.env(), slog.New(slog.NewTextHandler(&m.log, nil)), from)
	m.Start()
}

// restart closes the database, lets the wall clock move, and opens it again.
func (m *machine) restart(moved int64) {
	var saved manifest.Counters
	m.Save(&saved)
	m.wall, m.elapsed = m.wall+moved, 0
	m.open(saved)
}

func (m *machine) pass(d int64) { m.wall, m.elapsed = m.wall+d, m.elapsed+d }

func (m *machine) write(ttl int64) row.Stamp { return row.Stamp{Wall: m.ForCommit().Expiry, TTL: ttl} }

func (m *machine) warnings() int { return strings.Count(m.log.String(), "WARN") }

func TestPurgingFollowsAStepAfterADay(t *testing.T) {
	for _, start := range []int64{20000 * day, -2000 * day} {
		m := newMachine(start)
		m.pass(300 * day)
		expect(t, "after a long rest", m.PurgeTime()-start, 300*day)
		expect(t, "warnings", m.warnings(), 0)
		m.wall += 20 * day
		expect(t, "reads after a step", m.Now().Clock-start, 320*day)
		expect(t, "purging after a step", m.PurgeTime()-start, 300*day)
		expect(t, "warnings", m.warnings(), 1)
		m.pass(day - second)
		m.Now()
		m.wall += 20 * day
		m.Now()
		m.restart(0)
		expect(t, "after a second step and a restart", m.PurgeTime()-start, 301*day-second)
		m.pass(second)
		expect(t, "a day after the first", m.PurgeTime()-start, 321*day)
		m.Reset()
		expect(t, "after Reset", m.PurgeTime()-start, 341*day)
	}
}

func TestTimeSpentClosedIsBelievedADayLater(t *testing.T) {
	m := newMachine(0)
	m.restart(hour)
	expect(t, "after an hour", m.PurgeTime(), hour)
	// A program that runs for a moment now and then must purge too.
	for range 200 {
		m.restart(2 * hour)
	}
	expect(t, "how far purging lags", m.wall-m.PurgeTime(), day)
}

func TestManyStepsStillEndOnTime(t *testing.T) {
	m := newMachine(0)
	for range 3 * manifest.MaxSteps {
		m.pass(minute)
		m.Now()
		m.wall += hour
		expect(t, "purging", m.PurgeTime(), m.elapsed)
	}
	m.pass(day)
	expect(t, "a day later", m.PurgeTime(), m.wall)
}

func TestStepBackCostsNoRowItsTime(t *testing.T) {
	m := newMachine(20000 * day)
	before := m.write(hour)
	m.wall = 0 // a machine with no battery
	during := m.write(hour)
	m.pass(30 * minute)
	m.Now()
	m.wall += 20000 * day
	for _, s := range []row.Stamp{before, during} {
		expect(t, "expired once the clock is put right", m.Now().Expired(s), false)
	}
	m.pass(30 * minute)
	for _, s := range []row.Stamp{before, during} {
		expect(t, "expired after an hour", m.Now().Expired(s), true)
	}
	expect(t, "the clock", m.Now().Clock, m.wall)
}

func TestReplayFindsAStepThatWasTakenBack(t *testing.T) {
	m := newMachine(0)
	old := m.write(hour)
	m.wall += 20 * day
	during := m.write(second)
	m.wall -= 20*day - second
	fresh := m.write(hour)

	m.Clock = clock.New(m.env(), slog.New(slog.DiscardHandler), manifest.Counters{})
	for _, s := range []row.Stamp{old, during, fresh} {
		m.Replay(s.Wall)
	}
	m.Start()
	expect(t, "the clock", m.Now().Clock, m.wall)
	expect(t, "what the step expired", m.Now().Expired(old), true)
	expect(t, "what was written since", m.Now().Expired(fresh), false)
}

// TestNoStepRevivesOrPurges makes a clock wrong for a while, again and again.
func TestNoStepRevivesOrPurges(t *testing.T) {
	type value struct {
		row.Stamp
		expires       int64 // in true time
		sure, wasDead bool
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(from ...int64) int64 { return from[random.IntN(len(from))] }
		m := newMachine(0)
		truth := int64(0)
		var values []*value
		check := func(what string) {
			now := m.Now()
			for _, v := range values {
				dead := now.Expired(v.Stamp)
				switch {
				case v.wasDead && !dead:
					t.Fatalf("seed %d, %s: %+v has come back at %+v", seed, what, v, now)
				// A setback can leave the clock a microsecond ahead, until a restart.
				case v.sure && dead != (truth >= v.expires) && (dead || truth > v.expires+4):
					t.Fatalf("seed %d, %s: %+v is expired: %v, at %d and %+v", seed, what, v, dead, truth, now)
				case v.Expiry() <= m.PurgeTime() && truth+minute < v.expires:
					t.Fatalf("seed %d, %s: %+v may be purged at %d", seed, what, v, truth)
				}
				v.wasDead = dead
			}
		}
		live := func(clockIsRight bool) {
			for range random.IntN(6) {
				s := m.write(pick(second, minute, hour, 30*day))
				values = append(values, &value{Stamp: s, expires: truth + s.TTL, sure: clockIsRight && s.Wall == m.Now().Clock})
				d := pick(0, second, minute, 2*hour)
				m.pass(d)
				truth += d
				check("as time passes")
				if random.IntN(4) == 0 {
					m.restart(0)
				}
			}
		}
		for range 4 {
			live(true)
			step := pick(13*hour, 20*day, 400*day)
			m.wall += step
			for _, v := range values {
				v.sure = false
			}
			check("after a step")
			live(false)
			m.wall -= step
			check("after the step is taken back")
			m.pass(second)
			truth += second
		}
		live(true)
	}
}

func TestTimestampsOfATableOnlyRise(t *testing.T) {
	m := newMachine(100 * second)
	schemas := []manifest.Table{{Schema: &schema.Table{Definition: schema.Definition{ID: 1}}}, {Schema: &schema.Table{Definition: schema.Definition{ID: 2}}}}
	ts := clock.NewTimestamps(m.env(), &manifest.Manifest{Tables: schemas})
	issue := func(table uint32, accepted int64) int64 {
		return ts.Issue(m.ForCommit(), []batch.Use{{Table: table, Plain: accepted == 0}}, accepted)
	}
	restart := func() {
		saved := &manifest.Manifest{Tables: schemas}
		m.Save(&saved.Counters)
		ts.Save(&saved.Counters)
		ts = clock.NewTimestamps(m.env(), saved)
	}
	expect(t, "first timestamp", issue(1, 0), 100*second)
	expect(t, "in the same microsecond", issue(2, 0), 100*second+1)
	expect(t, "above a caller's", issue(1, hour), hour+1)
	expect(t, "leads before a plain write", len(ts.Leads(1, m.wall)), 0)
	restart()
	expect(t, "in another table", issue(2, 0), 100*second+3)
	expect(t, "in that table", issue(1, 0), hour+2)
	issue(1, 0)
	restart()
	expect(t, "its lead", fmt.Sprint(ts.Leads(1, m.wall)), fmt.Sprint([]manifest.Lead{{Since: m.wall, First: hour + 2, Last: hour + 3}}))
	expect(t, "leads for an earlier write", len(ts.Leads(1, m.wall-1)), 0)
	expect(t, "leads of the other table", len(ts.Leads(2, m.wall)), 0)

	m.wall = 10 * second
	expect(t, "after a step back", issue(2, 0), 100*second+6)
	expect(t, "leads after a step back", len(ts.Leads(2, m.wall)), 2)
	m.pass(2 * day)
	issue(2, 0)
	restart()
	expect(t, "leads a day after their end", len(ts.Leads(1, 100*second)), 0)
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
