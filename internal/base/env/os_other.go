//go:build !linux && !darwin && !windows

package env

import (
	"errors"
	"os"
)

func syncData(f *os.File) error { return f.Sync() }

// allocate leaves the work to writeZeros.
func allocate(*os.File, int64, int64) error { return errors.ErrUnsupported }

func countLinks(f *os.File) (uint64, error) { return statLinks(f) }

func createCost(*os.File) int64 { return 0 }

func startSync(*os.File, int64, int64) {}
