package dump

import (
	"strconv"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// jsonFormat writes the shape of Cassandra's sstabledump: one array or, with lines, one
// object to a line. It is well formed even if some SSTables are damaged.
type jsonFormat struct {
	out   *jsonWriter
	lines bool
	Text
	inPartition bool
}

func newJSON(out *jsonWriter, lines bool) *jsonFormat {
	out.oneLine = lines
	if !lines {
		out.open(multilineArray)
	}
	return &jsonFormat{out: out, lines: lines}
}

func (j *jsonFormat) begin(t Text) { j.Text = t }

// end marks as incomplete a partition that an error has cut short.
func (j *jsonFormat) end() {
	if j.inPartition {
		j.inPartition = false
		j.out.close()
		j.out.field("incomplete").raw("true")
		j.closeElement()
	}
}

func (j *jsonFormat) finish() {
	if !j.lines {
		j.out.close()
		j.out.raw("\n")
	}
}

func (j *jsonFormat) openElement(c container) {
	if !j.lines {
		j.out.item()
	}
	j.out.open(c)
}

func (j *jsonFormat) closeElement() {
	j.out.close()
	if j.lines {
		j.out.raw("\n")
	}
}

// instant writes a time. It is a string even with Times.Raw, as in sstabledump.
func (j *jsonFormat) instant(name string, microseconds int64) {
	j.out.field(name).text(j.Time(microseconds))
}

// Route implements Visitor.
func (j *jsonFormat) Route(h Head) error {
	j.head("route", h, j.Table.Routing)
	j.closeElement()
	return j.out.emit()
}

// Partition implements Visitor.
func (j *jsonFormat) Partition(h Head) error {
	j.head("partition", h, j.Table.Partition)
	j.out.field("rows").open(multilineArray)
	j.inPartition = true
	return j.out.emit()
}

// EndPartition implements Visitor.
func (j *jsonFormat) EndPartition() error {
	j.inPartition = false
	j.out.close()
	j.closeElement()
	return j.out.emit()
}

func (j *jsonFormat) head(kind string, h Head, columns []schema.Column) {
	o := j.out
	j.openElement(multilineObject)
	o.field("table").text(h.File.Table.Name)
	o.field("file").text(h.File.Path)
	o.field(kind).open(multilineObject)
	o.field("key").open(inlineArray)
	for i, v := range h.Key {
		o.item().text(columns[i].Type.Format(v))
	}
	o.close()
	// A token is a string because many readers of JSON round a number to 53 bits.
	o.field("token").text(strconv.FormatInt(int64(h.Token), 10))
	o.field("position").integer(h.Position)
	j.deletion(h.Deletion)
	o.close()
}

func (j *jsonFormat) deletion(d *Deletion) {
	if d == nil {
		return
	}
	j.out.field("deletion_info").open(inlineObject)
	j.instant("marked_deleted", d.Time)
	j.instant("local_delete_time", d.Wall)
	j.out.close()
}

// Row implements Visitor.
func (j *jsonFormat) Row(r Row) error {
	o := j.out
	kind := "row"
	if r.Static {
		kind = "static_block"
	}
	o.item().open(multilineObject)
	o.field("type").text(kind)
	o.field("position").integer(r.Position)
	j.clustering(r.Clustering)
	if r.Marker.State != row.Absent {
		o.field("liveness_info").open(inlineObject)
		j.instant("tstamp", r.Marker.Time)
		j.expiry(&r.Marker, row.Stamp{})
		o.close()
	}
	j.deletion(rowDeletion(&r.Row))
	o.field("cells").open(multilineArray)
	for i := range r.Cells {
		j.cell(&r.Cells[i], &r.Marker)
	}
	o.close()
	o.close()
	return o.emit()
}

func (j *jsonFormat) clustering(values []keycodec.Value) {
	if len(values) == 0 {
		return
	}
	j.out.field("clustering").open(inlineArray)
	for i, column := range j.Table.Clustering {
		if i < len(values) {
			j.out.item().value(column.Type, values[i])
		} else {
			j.out.item().text("*")
		}
	}
	j.out.close()
}

// cell leaves out what the cell has in common with its row's marker.
func (j *jsonFormat) cell(c, marker *row.Cell) {
	o := j.out
	column := j.Column(c.Column)
	o.item().open(inlineObject)
	o.field("name").text(column.Name)
	switch c.State {
	case row.Deleted:
		o.field("deletion_info").open(inlineObject)
		j.instant("local_delete_time", c.Wall)
		o.close()
	case row.Expired:
	default:
		o.field("value").value(column.Type, valueOf(column, c))
	}
	if marker.State == row.Absent || c.Time != marker.Time {
		j.instant("tstamp", c.Time)
	}
	var implied row.Stamp
	if marker.State != row.Absent && c.State == row.Live {
		implied = marker.Stamp
	}
	if c.State != row.Deleted {
		j.expiry(c, implied)
	}
	o.close()
}

// expiry writes c's TTL unless it is the implied one.
func (j *jsonFormat) expiry(c *row.Cell, implied row.Stamp) {
	if c.TTL == implied.TTL && c.Expiry() == implied.Expiry() {
		return
	}
	o := j.out
	o.field("ttl").raw(seconds(c.TTL))
	if c.TTL != 0 {
		j.instant("expires_at", c.Expiry())
		o.field("expired").raw(strconv.FormatBool(c.State == row.Expired || c.Expiry() <= j.Now))
	}
}

// Boundary implements Visitor.
func (j *jsonFormat) Boundary(e Boundary) error {
	o := j.out
	kind := "range_tombstone_bound"
	if e.Start != nil && e.End != nil {
		kind = "range_tombstone_boundary"
	}
	o.item().open(multilineObject)
	o.field("type").text(kind)
	j.bound("start", e.Start, e.Clustering)
	j.bound("end", e.End, e.Clustering)
	o.close()
	return o.emit()
}

func (j *jsonFormat) bound(side string, b *Bound, clustering []keycodec.Value) {
	if b == nil {
		return
	}
	o := j.out
	kind := "exclusive"
	if b.Inclusive {
		kind = "inclusive"
	}
	o.field(side).open(multilineObject)
	o.field("type").text(kind)
	j.clustering(clustering)
	j.deletion(&b.Deletion)
	o.close()
}

// keysFormat writes only each partition's key, as an array of strings.
type keysFormat struct{ *jsonFormat }

// Route implements Visitor.
func (keysFormat) Route(Head) error { return nil }

// Partition implements Visitor.
func (k keysFormat) Partition(h Head) error {
	k.openElement(inlineArray)
	for i, v := range h.Key {
		k.out.item().text(k.Table.Partition[i].Type.Format(v))
	}
	k.closeElement()
	if err := k.out.emit(); err != nil {
		return err
	}
	return ErrSkipPartition
}
