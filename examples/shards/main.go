// Shards spreads tenants over three databases on a ring, and then adds a fourth.
//
//	go run ./examples/shards
//
// Both tables are routed by tenant, so all of a tenant's rows have one token and sit on
// one node. When the fourth node joins, only the ranges that it takes over are moved.
// The databases are in memory and in one process; between machines, the pipe in
// copyRange would be a connection.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/ringstone/ringstone/keycodec"
)

// Order is a row of PRIMARY KEY (([tenant], customer), id): each customer is a
// partition, but only the tenant is hashed.
type Order struct {
	Tenant   string `ringstone:"tenant,routing"`
	Customer int    `ringstone:"customer,partition"`
	ID       int    `ringstone:"id,clustering"`
	Cents    int
}

// Event is a row of PRIMARY KEY (([tenant], day), seq).
type Event struct {
	Tenant string `ringstone:"tenant,routing"`
	Day    int    `ringstone:"day,partition"`
	Seq    int    `ringstone:"seq,clustering"`
	Text   string
}

const tenants, ordersEach = 200, 12

func main() {
	log.SetFlags(0)
	log.SetPrefix("shards: ")
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	c := newCluster()
	defer c.close()
	for _, name := range []string{"a", "b", "c"} {
		if _, err := c.join(ctx, name); err != nil {
			return err
		}
	}
	if err := load(ctx, c); err != nil {
		return err
	}
	if err := report(ctx, c, out); err != nil {
		return err
	}
	rows, err := c.join(ctx, "d")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nd joins, and %d of %d rows move\n\n", rows, 2*tenants*ordersEach)
	return report(ctx, c, out)
}

func tenantName(i int) string { return fmt.Sprint("tenant-", i) }

// load gives each tenant its orders, each with an event.
func load(ctx context.Context, c *cluster) error {
	for i := range tenants {
		tenant := tenantName(i)
		n, err := c.owner(tenant)
		if err != nil {
			return err
		}
		// A tenant is on one node, so its writes to both tables can be one batch.
		b := n.db.NewBatch()
		for id := range ordersEach {
			if err := n.orders.In(b).Put(ctx, Order{Tenant: tenant, Customer: id % 4, ID: id, Cents: 100 * id}); err != nil {
				return err
			}
			if err := n.events.In(b).Put(ctx, Event{Tenant: tenant, Day: id % 3, Seq: id, Text: fmt.Sprint("order ", id)}); err != nil {
				return err
			}
		}
		if err := b.Commit(ctx); err != nil {
			return err
		}
	}
	return nil
}

// report prints what each node holds. It goes by scans, and fails unless they agree with
// the ring.
func report(ctx context.Context, c *cluster, out io.Writer) error {
	fmt.Fprintln(out, "node  of ring  tenants  orders  events")
	for _, name := range slices.Sorted(maps.Keys(c.nodes)) {
		n := c.nodes[name]
		orders, err := n.orders.Scan().All(ctx)
		if err != nil {
			return err
		}
		events, err := n.events.Scan().All(ctx)
		if err != nil {
			return err
		}
		here := map[string]bool{}
		for _, o := range orders {
			here[o.Tenant] = true
		}
		for _, e := range events {
			here[e.Tenant] = true
		}
		for tenant := range here {
			owner, err := c.owner(tenant)
			if err != nil {
				return err
			}
			if owner != n {
				return fmt.Errorf("node %s has rows of %s, which it does not own", name, tenant)
			}
		}
		fmt.Fprintf(out, "%-4s  %6.0f%%  %7d  %6d  %6d\n", name, 100*share(c.ring.Ranges(name)), len(here), len(orders), len(events))
	}
	fmt.Fprintln(out, "every tenant's orders and events are on its owner alone")
	return nil
}

// share returns how much of the ring some ranges hold.
func share(ranges []keycodec.TokenRange) (sum float64) {
	for _, r := range ranges {
		sum += (float64(uint64(r.To-r.From-1)) + 1) / (1 << 64)
	}
	return sum
}
