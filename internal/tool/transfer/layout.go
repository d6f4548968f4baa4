package transfer

import (
	"cmp"
	"slices"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/literal"
)

// layout is a table's columns as Cassandra lists them: the partition key, the clustering
// key, and then the others by name.
type layout struct {
	table      string
	ttl        time.Duration
	columns    []engine.Column
	shapes     []*literal.Shape // one for each column
	partition  int              // how many columns the partition key has
	key        int              // how many the whole primary key has
	hasStatics bool
}

func layoutOf(s engine.Schema) *layout {
	l := &layout{table: s.Name, ttl: s.Options.TTL}
	var clustering, others []engine.Column
	for _, c := range s.Columns {
		switch c.Role {
		case engine.PartitionKey:
			l.columns = append(l.columns, c)
		case engine.ClusteringKey:
			clustering = append(clustering, c)
		default:
			others = append(others, c)
			l.hasStatics = l.hasStatics || c.Role == engine.Static
		}
	}
	slices.SortFunc(others, func(a, b engine.Column) int { return cmp.Compare(a.Name, b.Name) })
	l.partition = len(l.columns)
	l.key = len(l.columns) + len(clustering)
	l.columns = slices.Concat(l.columns, clustering, others)
	for _, c := range l.columns {
		l.shapes = append(l.shapes, literal.ShapeOf(c.Type))
	}
	return l
}

// isStaticRow reports whether a row that begins with the key stands for the static
// values of a partition that has no rows.
func (l *layout) isStaticRow(row engine.Row) bool {
	return l.key > l.partition && row[l.partition].IsNull()
}
