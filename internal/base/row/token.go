package row

import (
	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/keycodec"
)

// KeyToken returns the token that a key or bound begins with, or MinToken if it
// is too short to hold one.
func KeyToken(key []byte) keycodec.Token { return keycodec.Token(keyframe.Token(key)) }

// AppendToken appends the bound that comes just before every key with token t.
func AppendToken(dst []byte, t keycodec.Token) []byte { return keyframe.AppendToken(dst, int64(t)) }
