package metrics_test

import (
	"sync"
	"testing"

	"github.com/ringstone/ringstone/internal/db/metrics"
)

func TestConcurrentUsersShareATablesCounters(t *testing.T) {
	const users = 8
	var counters metrics.Counters
	var group sync.WaitGroup
	for range users {
		group.Go(func() { counters.Table(1).Flushed.Add(1) })
	}
	group.Wait()
	if gets := counters.Table(1).Flushed.Load(); gets != users {
		t.Errorf("counted %d gets, want %d", gets, users)
	}
}

func TestForgetTableDropsOnlyThatTablesCounters(t *testing.T) {
	var counters metrics.Counters
	counters.Table(1).Flushed.Add(1)
	counters.Table(2).Flushed.Add(1)
	counters.ForgetTable(1)
	if gets := counters.Table(1).Flushed.Load(); gets != 0 {
		t.Errorf("the forgotten table has %d gets, want 0", gets)
	}
	if gets := counters.Table(2).Flushed.Load(); gets != 1 {
		t.Errorf("the other table has %d gets, want 1", gets)
	}
}
