package engine

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/keycodec"
)

// clusteringRange returns a range of encoded clustering keys outside which no row meets the
// conditions, or the zero Range if they give none. The conditions must still be applied.
func clusteringRange(t *schema.Table, conditions []read.Condition) row.Range {
	keys := row.Everything
	narrowed := false
	var prefix []byte // of the columns that have one value
	for depth, column := range t.Clustering {
		var onlyValue []byte
		for _, c := range conditions {
			isNotEqual := c.Less && c.Greater
			if c.Column.ID != column.ID || isNotEqual || c.Within != nil {
				continue
			}
			key, err := t.Codec.AppendClustering(slices.Clip(prefix), depth, []keycodec.Value{c.Value})
			if err != nil {
				continue // no key has the value, as when it is null
			}
			keys = keys.Intersect(acceptedKeys(c, key, column.Descending))
			narrowed = true
			if !c.Less && !c.Greater {
				onlyValue = key
			}
		}
		if onlyValue == nil {
			break
		}
		prefix = onlyValue
	}
	if !narrowed {
		return row.Range{}
	}
	return keys
}

// acceptedKeys returns the keys that c accepts. Those that begin with key have c's value.
func acceptedKeys(c read.Condition, key []byte, descending bool) row.Range {
	acceptsEarlier, acceptsLater := c.Less, c.Greater
	if descending {
		acceptsEarlier, acceptsLater = acceptsLater, acceptsEarlier
	}
	accepted := row.Under(key)
	if !c.Equal {
		accepted.Lo, accepted.Hi = accepted.Hi, accepted.Lo
	}
	if acceptsEarlier {
		accepted.Lo = row.Everything.Lo
	}
	if acceptsLater {
		accepted.Hi = row.Everything.Hi
	}
	return accepted
}

// narrowToClustering makes a scan of q read only its range of clustering keys.
func (q *query) narrowToClustering(scan *read.Query) {
	if q.partition == nil {
		scan.Clustering = q.clustering
		return
	}
	keys := row.Range{Lo: slices.Concat(q.partition, q.clustering.Lo), Hi: slices.Concat(q.partition, q.clustering.Hi)}
	scan.Keys = scan.Keys.Intersect(keys)
}
