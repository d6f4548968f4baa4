package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\uFEFF"
	replacement   = "\uFFFD"
	// undecodable takes the place of a replacement character that a decoder made up. It is
	// as long, and is not UTF-8, so its row is refused.
	undecodable = "\xff\xff\xff"
)

var errNUL = errors.New("it has NUL bytes, as UTF-16 does: give --encoding utf-16le, utf-16be or utf-8")

// encodingError says that bytes do not decode, given the name of [Options.Encoding].
func encodingError(name string) error {
	const cause = "it has bytes that are not characters in the file's encoding"
	if name == "" {
		return errors.New(cause + ": name that with --encoding, such as windows-1252")
	}
	return fmt.Errorf("%s: --encoding %s does not fit it", cause, name)
}

// CheckEncoding returns an error unless name can be [Options.Encoding].
func CheckEncoding(name string) error {
	_, err := decoderNamed(name)
	return err
}

func decoderNamed(name string) (transform.Transformer, error) {
	if slices.Contains([]string{"macroman", "mac-roman", "mac_roman"}, strings.ToLower(name)) {
		name = "macintosh" // as browsers know it
	}
	encoding, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q: try one such as utf-8, utf-16le, windows-1251, macintosh or shift_jis", name)
	}
	if encoding == unicode.UTF8 {
		return transform.Nop, nil // bad bytes stay as they are, for --skip-bad to copy
	}
	return encoding.NewDecoder(), nil
}

// decode returns source in UTF-8. Its encoding is that of its byte-order mark, or else the
// named one. What does not decode comes out as invalid UTF-8.
func decode(source io.Reader, name string) (io.Reader, error) {
	decoder, err := decoderNamed(name)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(source, strictDecoder{unicode.BOMOverride(decoder)}), nil
}

// realReplacements are U+FFFD in the encodings that have it: UTF-8, both UTF-16s and GB18030.
var realReplacements = [][]byte{[]byte(replacement), {0xFD, 0xFF}, {0xFF, 0xFD}, {0x84, 0x31, 0xA4, 0x37}}

// strictDecoder is a decoder that writes U+FFFD only where its source has that character.
type strictDecoder struct{ transform.Transformer }

func (s strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if slices.ContainsFunc(realReplacements, func(real []byte) bool { return bytes.Contains(src, real) }) {
		return s.byCharacter(dst, src, atEOF)
	}
	written, read, err = s.Transformer.Transform(dst, src, atEOF)
	if bytes.Contains(dst[:written], []byte(replacement)) {
		copy(dst, bytes.ReplaceAll(dst[:written], []byte(replacement), []byte(undecodable)))
	}
	return written, read, err
}

// byCharacter gives the decoder so little room that each U+FFFD comes alone, and so can be
// compared with the bytes that it came from.
func (s strictDecoder) byCharacter(dst, src []byte, atEOF bool) (written, read int, err error) {
	room := len(replacement)
	for written+room <= len(dst) {
		out, in, err := s.Transformer.Transform(dst[written:written+room], src[read:], atEOF)
		read += in
		isReal := slices.ContainsFunc(realReplacements, func(real []byte) bool { return bytes.HasSuffix(src[:read], real) })
		if string(dst[written:written+out]) == replacement && !isReal {
			copy(dst[written:], undecodable)
		}
		written += out
		if !errors.Is(err, transform.ErrShortDst) {
			return written, read, err
		}
		if in > 0 {
			room = len(replacement)
		} else {
			room++ // the next character is longer
		}
	}
	return written, read, transform.ErrShortDst
}
