//go:build !linux

package workload

// moveToCore leaves the choice of a core to the system.
func moveToCore(int) error { return nil }
