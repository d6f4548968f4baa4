// Package keycodec defines Ringstone's column types and values, and turns
// primary keys into bytes that sort in storage order.
//
// Start with [Type], the type of a column, and [Value], one value, made by
// [Type.ValueOf] or [Type.Parse]. A [Token] is a key's position on the ring,
// and a [Ring] says which node owns it. A [Codec] encodes and decodes the keys
// of one table. The bytes are specified in docs/format/keys.md, and those of a
// nested value in docs/format/rows.md.
//
// A loop that must not allocate can work below these, with a value's physical
// form, which each [Kind] states: [FromWord], [FromBytes] and [AppendValue] make
// one, and [Value.Word] and [Value.Bytes] read it.
//
// The package holds these invariants:
//
//   - Encoded keys compare with [bytes.Compare] as their tokens and then their
//     values do with [Compare], a descending column in reverse.
//   - Values that compare equal make the same key, and no others do.
//   - A token is the one Cassandra's Murmur3 partitioner gives a table keyed by
//     the routing columns alone, unless one is a struct or a tuple that ends in null.
//   - No input makes a function panic.
package keycodec
