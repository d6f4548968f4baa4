// Package transfer moves rows between tables and files: CSV, JSON, Parquet, and the
// files of cqlsh and DynamoDB. It uses only the engine's public API.
//
// What [Export] writes, [Import] reads back exactly; a format that cannot hold a value
// refuses it. Import changes no value and drops none, unless told to. Its rows are
// upserts in the file's order, so a file can be imported again after any failure.
//
// An import is a pipeline. Package record or package parquet cuts a file into fields, a
// matcher finds their columns, package parse makes them values, and a loader gathers the
// rows into batches, which another goroutine commits. [Infer] runs the first stages alone,
// to choose the columns of a new table. [Files], [Rejects] and [WriteFile] are the only
// parts that touch the file system. Start at [Import.Run].
package transfer
