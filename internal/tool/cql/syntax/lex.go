package syntax

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a bare name, in lower case
	quotedToken           // a quoted name, without its quotes
	symbolToken
	constantToken
)

type token struct {
	kind     tokenKind
	constant Kind // of a constantToken
	at, end  Pos
	text     string
}

var errOpenComment = errors.New("a comment has no closing */")

func isSpace(b byte) bool    { return b == ' ' || (b >= '\t' && b <= '\r') }
func isDigit(b byte) bool    { return b >= '0' && b <= '9' }
func isLetter(b byte) bool   { return b|0x20 >= 'a' && b|0x20 <= 'z' }
func isHex(b byte) bool      { return isDigit(b) || (isLetter(b) && b|0x20 <= 'f') }
func isWordByte(b byte) bool { return isLetter(b) || isDigit(b) || b == '_' }

// skipWhile returns the index of the first byte from i on that fails the test, or len(text).
func skipWhile(text string, i int, test func(byte) bool) int {
	for i < len(text) && test(text[i]) {
		i++
	}
	return i
}

// lex returns the first token at or after from.
func lex(text string, from Pos) (token, error) {
	at, err := skipBlank(text, int(from))
	if err != nil {
		return token{}, Pos(at).Wrap(err)
	}
	t, size, err := lexFirst(text[at:])
	t.at = Pos(at)
	t.end = Pos(at + size)
	return t, t.at.Wrap(err)
}

// skipBlank returns the index of the first byte from i on that is in no space or comment.
func skipBlank(text string, i int) (int, error) {
	for {
		i = skipWhile(text, i, isSpace)
		if i+1 >= len(text) {
			return i, nil
		}
		if text[i] != '-' && text[i] != '/' {
			return i, nil
		}
		closer := closers[[2]byte{text[i], text[i+1]}]
		switch n := strings.Index(text[i+2:], closer); {
		case closer == "":
			return i, nil
		case n >= 0:
			i += 2 + n + len(closer)
		case closer == "\n":
			return len(text), nil
		default:
			return i, errOpenComment
		}
	}
}

func constant(kind Kind, text string) token {
	return token{kind: constantToken, constant: kind, text: text}
}

// lexFirst returns the token that text begins with, and its size.
func lexFirst(text string) (t token, size int, err error) {
	switch {
	case text == "":
		return token{}, 0, nil
	case beginsWithUUID(text):
		return constant(UUID, text[:len(uuidShape)]), len(uuidShape), nil
	case isDigit(text[0]):
		return lexNumber(text)
	case text[0] == '\'':
		t = constant(String, "")
		t.text, size, err = unquote(text, "a string has no closing quote")
		return t, size, err
	case strings.HasPrefix(text, "$$"):
		body, _, closed := strings.Cut(text[2:], "$$")
		if !closed {
			return t, 0, errors.New("a string has no closing $$")
		}
		return constant(String, body), len(body) + 4, nil
	case text[0] == '"':
		t.kind = quotedToken
		t.text, size, err = unquote(text, "a name has no closing quote")
		return t, size, err
	case len(text) > 2 && text[0]|0x20 == 'u' && text[1:3] == `&"`:
		if t, size, err = lexFirst(text[2:]); err == nil {
			t.text, err = unescape(t.text)
		}
		return t, size + 2, err
	case text[0]|0x20 == 'p' && len(text) > 5 && text[5] == '-' && datedDuration.MatchString(text):
		size = len(datedDuration.FindString(text))
		return constant(Duration, text[:size]), size, nil
	case isLetter(text[0]) || text[0] == '_':
		size = skipWhile(text, 0, isWordByte)
		return token{kind: wordToken, text: strings.ToLower(text[:size])}, size, nil
	case len(text) > 1 && text[1] == '=' && strings.IndexByte("<>!+-", text[0]) >= 0:
		return token{kind: symbolToken, text: text[:2]}, 2, nil
	}
	_, size = utf8.DecodeRuneInString(text)
	return token{kind: symbolToken, text: text[:size]}, size, nil
}

const uuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

func beginsWithUUID(text string) bool {
	if len(text) < len(uuidShape) || text[8] != '-' {
		return false
	}
	for i, want := range []byte(uuidShape) {
		if want == '-' && text[i] != '-' {
			return false
		}
		if want == 'x' && !isHex(text[i]) {
			return false
		}
	}
	return len(text) == len(uuidShape) || !isWordByte(text[len(uuidShape)])
}

// The forms of a duration that cannot be names, as in 1h30m and P0000-00-00T01:30:00.
var (
	unitDuration  = regexp.MustCompile(`^(?i:\d+(?:y|mo|w|d|h|m|s|ms|us|µs|ns))+\b`)
	datedDuration = regexp.MustCompile(`^(?i:P\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\b`)
)

func lexNumber(text string) (token, int, error) {
	kind := Integer
	end := skipWhile(text, 0, isDigit)
	if len(text) > 1 && text[0] == '0' && text[1]|0x20 == 'x' {
		kind = Blob
		end = skipWhile(text, 2, isHex)
	} else {
		if end < len(text) && text[end] == '.' {
			kind = Float
			end = skipWhile(text, end+1, isDigit)
		}
		if digits := end + 1; digits < len(text) && text[end]|0x20 == 'e' {
			if text[digits] == '+' || text[digits] == '-' {
				digits++
			}
			if after := skipWhile(text, digits, isDigit); after > digits {
				kind = Float
				end = after
			}
		}
	}
	all := skipWhile(text, end, isWordByte)
	if all == end && !strings.HasPrefix(text[end:], "µ") {
		return constant(kind, text[:end]), end, nil
	}
	if duration := unitDuration.FindString(text); duration != "" {
		return constant(Duration, duration), len(duration), nil
	}
	return token{}, 0, fmt.Errorf("%.40s is not a number, a duration, a blob or a UUID", text[:all])
}

// unquote reads a quotation in which the first byte of text is doubled to stand for itself.
func unquote(text, unclosed string) (body string, size int, err error) {
	quote := text[:1]
	for size = 1; ; size++ {
		n := strings.Index(text[size:], quote)
		if n < 0 {
			return "", 0, errors.New(unclosed)
		}
		size += n + 1
		if !strings.HasPrefix(text[size:], quote) {
			return strings.ReplaceAll(text[1:size-1], quote+quote, quote), size, nil
		}
	}
}

// OneLine returns text with a space for each gap between tokens that holds a line break,
// comments and all. It fails if a token has one within it, or is not valid.
func OneLine(text string) (_ string, ok bool) {
	var line strings.Builder
	for from := Pos(0); ; {
		t, err := lex(text, from)
		if err != nil || strings.Contains(text[t.at:t.end], "\n") {
			return "", false
		}
		gap := text[from:t.at]
		if strings.Contains(gap, "\n") {
			gap = " "
		}
		line.WriteString(gap + text[t.at:t.end])
		if t.kind == endToken {
			return strings.TrimSpace(line.String()), true
		}
		from = t.end
	}
}
