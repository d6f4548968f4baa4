package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

var errShortJSON = errors.New("the JSON is cut short")

// jsonOptions leave a repeated name and a broken string for the import to refuse, which
// can name the column.
var jsonOptions = []jsontext.Options{
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true),
}

// member is a name and a value of an object. Its value is still JSON, so a number has every digit.
type member struct{ name, value []byte }

// jsonParser takes JSON apart where it lies in memory.
type jsonParser struct {
	source  bytes.Buffer
	decoder jsontext.Decoder
	scratch scratch // emptied for each record
}

// start returns the parser's one decoder, set to read text.
func (p *jsonParser) start(text []byte) *jsontext.Decoder {
	p.source = *bytes.NewBuffer(text)
	p.decoder.Reset(&p.source, jsonOptions...)
	return &p.decoder
}

// parse returns the length of the value that text begins with, and appends its members
// if it is an object. On an error it returns what it has read, and how far it got.
func (p *jsonParser) parse(dst []member, text []byte) (members []member, n int, err error) {
	members, err = p.appendMembers(dst, text, text)
	n, err = p.outcome(text, err)
	if err != nil && maskable.Match(text[n:]) {
		members, err = p.appendMembers(dst, text, mask(text))
		n, err = p.outcome(text, err)
	}
	return members, n, err
}

// appendMembers finds the members in strict, and takes their values from the same places in text.
func (p *jsonParser) appendMembers(dst []member, text, strict []byte) ([]member, error) {
	d := p.start(strict)
	if d.PeekKind() != '{' {
		_, err := d.ReadValue()
		return dst, err
	}
	if _, err := d.ReadToken(); err != nil {
		return dst, err
	}
	for d.PeekKind() != '}' {
		name, err := d.ReadValue()
		if err != nil {
			return dst, err
		}
		name = p.unquote(name)
		value, err := d.ReadValue()
		if err != nil {
			return dst, err
		}
		end := int(d.InputOffset())
		dst = append(dst, member{name: name, value: text[end-len(value) : end]})
	}
	_, err := d.ReadToken()
	return dst, err
}

// outcome returns how far the decoder got in text, and its error in the words of a message.
func (p *jsonParser) outcome(text []byte, err error) (int, error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return len(text), errShortJSON
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return int(syntax.ByteOffset), fmt.Errorf("not JSON: %w", syntax.Err)
	}
	return int(p.decoder.InputOffset()), err
}

// unquote returns the text of a string. One with half of a surrogate pair gets the byte
// 0xFF, so that it is refused as invalid UTF-8 and not stored with a replacement.
func (p *jsonParser) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	start := len(p.scratch)
	var err error
	if p.scratch, err = jsontext.AppendUnquote(p.scratch, quoted); err != nil {
		p.scratch = append(p.scratch, 0xFF)
	}
	return p.scratch[start:]
}

// compact returns a parsed value without its white space and trailing commas.
func (p *jsonParser) compact(value []byte) []byte {
	start := len(p.scratch)
	var err error
	if p.scratch, err = jsontext.AppendFormat(p.scratch, value, jsonOptions...); err != nil {
		return padding.ReplaceAll(value, []byte("$1$2")) // it passed only with a mask
	}
	return p.scratch[start:]
}

var (
	// maskable matches at a syntax error that mask may remove.
	maskable = regexp.MustCompile(`^(,?\s*[\]}]|NaN|-?Infinity)`)
	// padding matches what compact drops, and in its groups what it keeps.
	padding = regexp.MustCompile(`("(?:[^"\\]|\\.)*")|,\s*([\]}])|\s+`)
)

// mask returns a copy of the value that text begins with, without two things that files
// often have and JSON forbids: a trailing comma becomes a space, and NaN and Infinity
// become digits. Every byte keeps its place.
func mask(text []byte) (strict []byte) {
	depth := 0
	for len(strict) < len(text) {
		token := firstToken(text[len(strict):])
		switch string(token) {
		case "{", "[":
			depth++
		case "}", "]":
			blankTrailingComma(strict)
			depth--
		case "NaN", "Infinity", "-Infinity":
			token = bytes.Repeat([]byte("9"), len(token))
		}
		strict = append(strict, token...)
		if depth == 0 && (token[0] == '}' || token[0] == ']') {
			break
		}
	}
	return strict
}

const jsonSpace = " \t\r\n"

// firstToken returns the string, the bare word or the one other byte that text begins with.
func firstToken(text []byte) []byte {
	if text[0] != '"' {
		end := bytes.IndexAny(text, jsonSpace+`,:[]{}"`)
		if end < 0 {
			return text
		}
		return text[:max(end, 1)]
	}
	end := 1
	for ; end < len(text) && text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	return text[:min(end+1, len(text))]
}

// blankTrailingComma turns a comma that ends text into a space, if it follows a value.
func blankTrailingComma(text []byte) {
	before, found := bytes.CutSuffix(bytes.TrimRight(text, jsonSpace), []byte(","))
	value := bytes.TrimRight(before, jsonSpace)
	if found && !bytes.HasSuffix(value, []byte("[")) && !bytes.HasSuffix(value, []byte("{")) {
		text[len(before)] = ' '
	}
}
