package record

import (
	"fmt"
	"slices"
)

// A page is what DynamoDB's scan and query print: {"Items": [...], "Count": 2, ...}. It
// may hold a whole table, so its array is read an item at a time, like any other.

// pageMembers are those that a page may have besides Items. None holds data.
var pageMembers = []string{
	"Count", "ScannedCount", "ConsumedCapacity", "LastEvaluatedKey", "NextToken", "ResponseMetadata", "$metadata",
}

// pageStart returns the length of a page up to its first item, or 0 if text begins with
// no page. Ok is false if that depends on what follows text.
func (p *jsonParser) pageStart(text []byte) (n int, ok bool) {
	d := p.start(text)
	token, err := d.ReadToken()
	if token.Kind() != '{' {
		return 0, true
	}
	for err == nil {
		if token, err = d.ReadToken(); err != nil {
			break
		}
		if token.String() == "Items" {
			token, err = d.ReadToken()
			if token.Kind() == '[' {
				return int(d.InputOffset()), true
			}
			break
		}
		if !slices.Contains(pageMembers, token.String()) {
			break
		}
		err = d.SkipValue()
	}
	_, err = p.outcome(text, err)
	return 0, err != errShortJSON //nolint:errorlint // outcome does not wrap it
}

// maxPageEnd is many times the size of a key and a token, and little to copy.
const maxPageEnd = 64 << 10

// pageEnd returns the length of the rest of a page, from the bracket after its last item.
func (p *jsonParser) pageEnd(text []byte) (n int, err error) {
	const opening = `{"Items":[`
	members, n, err := p.parse(nil, append([]byte(opening), text[:min(len(text), maxPageEnd)]...))
	if err != nil {
		return 0, err
	}
	for _, m := range members[1:] {
		if !slices.Contains(pageMembers, string(m.name)) {
			return 0, fmt.Errorf("%.64q follows the Items, and is no part of what DynamoDB's scan prints; %s", m.name, plainJSONHint)
		}
	}
	return n - len(opening), nil
}
