package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOutputIsAsDocumented(t *testing.T) {
	var out strings.Builder
	must(t, run(t.Context(), &out))
	doc, err := os.ReadFile("../../docs/scaling.md")
	must(t, err)
	if !strings.Contains(string(doc), "$ go run ./examples/shards\n"+out.String()+"```") {
		t.Errorf("docs/scaling.md does not show this:\n%s", &out)
	}
}

// whereabouts asks every node, and not the ring, for each tenant, of which just one must
// have any rows, and that one all. It returns the node, and the rows with their timestamps.
func whereabouts(t *testing.T, c *cluster) (homes, contents [tenants]string) {
	for i := range tenants {
		for name, n := range c.nodes {
			orders, err := n.orders.Route(tenantName(i)).All(t.Context())
			must(t, err)
			events, err := n.events.Route(tenantName(i)).All(t.Context())
			must(t, err)
			if len(orders)+len(events) == 0 {
				continue
			}
			if homes[i] != "" || len(orders) != ordersEach || len(events) != ordersEach {
				t.Fatalf("tenant %d has %d orders and %d events on %s, and was also on %q", i, len(orders), len(events), name, homes[i])
			}
			info, err := n.orders.Row(tenantName(i), 0, 0).Info(t.Context())
			must(t, err)
			homes[i] = name
			contents[i] = fmt.Sprint(orders, events, info)
		}
		if owner, err := c.owner(tenantName(i)); err != nil || owner != c.nodes[homes[i]] {
			t.Fatalf("tenant %d is on %q, which is not its owner (%v)", i, homes[i], err)
		}
	}
	return homes, contents
}

func TestJoinMovesOnlyWhatTheNewNodeTakes(t *testing.T) {
	c := newCluster()
	defer c.close()
	_, err := c.join(t.Context(), "a")
	must(t, err)
	must(t, load(t.Context(), c))
	for _, name := range []string{"b", "c", "d"} {
		before, want := whereabouts(t, c)
		rows, err := c.join(t.Context(), name)
		must(t, err)
		after, got := whereabouts(t, c)
		moved := 0
		for i := range tenants {
			if after[i] == name {
				moved++
			} else if after[i] != before[i] {
				t.Errorf("%s joined, and tenant %d went from %s to %s", name, i, before[i], after[i])
			}
		}
		if fair := tenants / len(c.nodes); got != want || rows != int64(2*ordersEach*moved) || moved < fair/2 || moved > fair*3/2 {
			t.Errorf("%s took %d tenants, in %d rows; the rows are the same: %v", name, moved, rows, got == want)
		}
	}

	must(t, report(t.Context(), c, io.Discard))
	for _, n := range c.nodes {
		must(t, n.events.Put(t.Context(), Event{Tenant: "everywhere"}))
	}
	if err := report(t.Context(), c, io.Discard); err == nil {
		t.Error("the report overlooks rows on the wrong node")
	}
}
