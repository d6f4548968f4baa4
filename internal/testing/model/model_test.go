package model

import (
	"fmt"
	"testing"
)

func key(c int64) Key { return Key{Partition: Values{Int(1)}, Clustering: Values{Int(c)}} }

func set(c int64, v Value, timestamp, ttl int64) Write {
	return Write{Table: "t", Key: key(c), Cells: map[string]Value{"v": v}, Timestamp: timestamp, TTL: ttl}
}

func remove(extent Extent, timestamp int64, bounds ...Bound) Write {
	return Write{Table: "t", Delete: &Selection{Extent: extent, Key: key(0).partition(), Bounds: bounds}, Timestamp: timestamp}
}

// TestModelFollowsCassandrasRules holds the model to answers worked out from Cassandra's rules. Each case is
// one commit at time 100, read at 105.
func TestModelFollowsCassandrasRules(t *testing.T) {
	static := Write{Table: "t", Key: key(0).partition(), Static: true, Cells: map[string]Value{"s": Int(9)}}
	marker := Write{Table: "t", Key: key(1), Cells: map[string]Value{Marker: Int(0)}}
	for _, c := range []struct {
		name   string
		writes []Write
		want   string
	}{
		{"a descending column", []Write{set(1, Int(1), 0, 0), set(2, Int(2), 0, 0)}, "[2]=2 [1]=1 "},
		{"the higher timestamp", []Write{set(1, Int(1), 20, 0), set(1, Int(2), 10, 0)}, "[1]=1 "},
		{"a tie goes to null", []Write{set(1, Value{}, 10, 0), set(1, Int(2), 10, 50)}, ""},
		{"a tie goes to a TTL", []Write{set(1, Int(1), 10, 50), set(1, Int(2), 10, 0)}, "[1]=1 "},
		{"a tie goes to unsigned bytes", []Write{set(1, Int(-1), 10, 0), set(1, Int(1), 10, 0)}, "[1]=-1 "},
		{"an expired cell hides an older", []Write{set(1, Int(1), 10, 0), set(1, Int(2), 20, 5)}, ""},
		{"a delete covers its own timestamp", []Write{remove(Partition, 10), set(1, Int(1), 10, 0), set(2, Int(2), 11, 0)}, "[2]=2 "},
		{"a batch acts in order", []Write{set(2, Int(1), 0, 0), remove(Partition, 0), set(1, Int(3), 0, 0), set(1, Int(2), 0, 0)}, "[1]=2 "},
		{"bounds speak of values", []Write{set(1, Int(1), 0, 0), set(2, Int(2), 0, 0), remove(Slice, 0, Bound{">", Int(1)})}, "[1]=1 "},
		{"a marker keeps a row", []Write{marker, set(1, Value{}, 0, 0)}, "[1]=null "},
		{"a range delete leaves statics", []Write{static, marker, remove(Slice, 0, Bound{">", Int(0)})}, "[]=null "},
		{"a partition delete takes them", []Write{static, remove(Partition, 0)}, ""},
	} {
		empty := DB{}.With(Table{Name: "t", Columns: []Column{
			{Name: "p", Role: PartitionKey, Routing: true}, {Name: "c", Role: ClusteringKey, Descending: true},
			{Name: "v", Type: IntType}, {Name: "s", Role: Static},
		}})
		got := ""
		for _, r := range empty.Commit(100, c.writes...).Tables[0].Read(Query{StaticRows: true}, 105) {
			got += fmt.Sprintf("%v=%v ", r.Key.Clustering, r.Cells["v"].Value)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if rows := empty.Tables[0].Read(Query{StaticRows: true}, 105); rows != nil {
			t.Errorf("%s: the commit changed the database before it: %v", c.name, rows)
		}
	}
}

func TestDroppedColumnStillCountsInTheHorizon(t *testing.T) {
	table := Table{Columns: []Column{{Name: "v", Type: IntType}}}
	table.cells = []*cell{{column: "v", writeTime: writeTime{time: 100, wall: 100}}} // a null
	if got := table.WithoutColumn("v", 105).Horizon(105); got != 100 {
		t.Errorf("the horizon is %d, want 100", got)
	}
}
