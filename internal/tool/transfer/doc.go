// Package transfer moves rows between tables and files: CSV, JSON, Parquet, and the
// files of cqlsh and DynamoDB. It uses only the engine's public API.
//
// What [Export] writes, [Import] reads back exactly; a format that cannot hold a value
// refuses it. Import changes no value and drops none, unless told to. Its rows are
// upserts in the file's order, so a file can be imported again after any failure.
//
// A file goes through three stages. Package record cuts it into fields, package spell
// makes those values, and a loader gathers the rows into batches, which another
// goroutine commits. [Files], [Rejects] and [WriteFile] are the only parts that touch the
// file system. Start at [Import].
package transfer
