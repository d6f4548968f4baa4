//go:build purego

package bind

import "github.com/ringstone/ringstone/keycodec"

// An Address is where a struct lies. Only GetFields needs one.
type Address struct{}

// AddressOf returns the Address of a struct.
func AddressOf[T any](*T) Address { return Address{} }

// GetFields needs package unsafe. Without it every struct is read through an Access.
func GetFields(*Getter, Address, []keycodec.Value, *[]byte) bool { return false }
