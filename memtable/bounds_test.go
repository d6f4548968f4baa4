package memtable

import "testing"

func TestClusteringBoundsAdmitWhatLiesBetweenTheKeysAdded(t *testing.T) {
	var bounds clusteringBounds
	if bounds.admit([]byte("\x40m")) {
		t.Error("empty bounds admit a key")
	}
	bounds.add(abbreviate([]byte("\x40m")))
	bounds.add(abbreviate([]byte("\x40f")))
	bounds.add(abbreviate([]byte("\x40t-a-long-key-1")))
	for key, want := range map[string]bool{
		"\x40e": false, "\x40f": true, "\x40g": true, "\x40u": false,
		"\x40t-a-long-key-2": true, // it differs only after the bytes that the bounds keep
	} {
		if got := bounds.admit([]byte(key)); got != want {
			t.Errorf("admit(%q) = %v, want %v", key, got, want)
		}
	}
}
