// Package sqlite drives the system's SQLite through its C API, with real columns and prepared statements. Each get or
// scan crosses into C once, and rows are read and tallied there, so cgo adds nothing per row.
//
// It needs the build tag sqlite, and the library with its header: on Debian, the package libsqlite3-dev.
package sqlite
