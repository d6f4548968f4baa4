package main

import (
	"strings"
	"sync"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOutput(t *testing.T) {
	const want = `before 4:
  2/6 ann: errors are up
  3/6 bob: which service?
after 4:
  5/6 ann: rolled back
  6/6 bob: thanks
bob reads:
  1/6 ann: deploying
  2/6 ann: errors are up
  3/6 bob: which service?
ann has 2 unread
bob has 2 unread
`
	var out strings.Builder
	must(t, run(t.Context(), &out))
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestCountsStayExactUnderConcurrentUse(t *testing.T) {
	const each = 50
	ctx := t.Context()
	users := []string{"ann", "bob", "cat", "dan"}
	db, err := engine.Open("", &engine.Options{InMemory: true})
	must(t, err)
	defer db.Close()
	s, err := newStore(db)
	must(t, err)
	for _, user := range users {
		must(t, s.join(ctx, "r", user))
	}
	var wg sync.WaitGroup
	got := make([][]Message, len(users))
	for i, user := range users {
		wg.Go(func() {
			for range each {
				if err := s.send(ctx, "r", user, "hello"); err != nil {
					t.Error(err)
				}
			}
		})
		wg.Go(func() {
			for range each {
				fresh, err := s.read(ctx, "r", user, 2)
				got[i] = append(got[i], fresh...)
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()

	for i, user := range users {
		must(t, s.join(ctx, "r", user))
		m, err := s.members.Get(ctx, "r", user)
		must(t, err)
		rest, err := s.after(ctx, "r", m.Seen, len(users)*each)
		must(t, err)
		var unread int64
		all := append(got[i], rest...)
		for j, message := range all {
			if message.Seq != int64(j+1) {
				t.Fatalf("%s got message %d in place %d", user, message.Seq, j+1)
			}
			if message.Seq > m.Seen && message.From != user {
				unread++
			}
		}
		if len(all) != len(users)*each || m.Unread != unread {
			t.Errorf("%s has %d messages, and a count of %d for %d unread", user, len(all), m.Unread, unread)
		}
	}
}
