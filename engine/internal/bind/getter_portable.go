//go:build purego

package bind

import "github.com/ringstone/ringstone/keycodec"

// GetFields needs package unsafe. Without it every struct is read through an Access.
func GetFields[T any](*Getter, *T, []keycodec.Value, *[]byte) bool { return false }
