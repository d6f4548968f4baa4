package transfer

import (
	"maps"
	"slices"

	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// These keep an inferred type readable, and bound the memory that finding it takes.
const (
	// maxInferredFields is the most fields of a struct. An M with more names is a map.
	maxInferredFields = 64
	// maxInferredDepth is the most Ms and Ls within one another. What lies deeper is of anyValueType.
	maxInferredDepth = 8
	// maxInferredParts is the most fields and elements in one column's type. A column
	// that needs more is of anyValueType.
	maxInferredParts = 1024
)

// attributeGuess finds the type for one attribute of DynamoDB's items, from which an export gives
// back every value as it was. The zero attributeGuess has seen none.
type attributeGuess struct {
	root placeGuess
}

// add takes a valid attribute that is not NULL.
func (g *attributeGuess) add(a record.Attribute) {
	if grew := g.root.add(a, 0); grew && g.root.size() > maxInferredParts {
		g.root = placeGuess{tag: mixedTag}
	}
}

// result returns "" if no value has been seen.
func (g *attributeGuess) result(isKey bool) keycodec.Type {
	t := g.root.result()
	switch {
	case g.root.tag == "":
		return ""
	case isKey && t == anyValueType:
		return keycodec.Text
	case !isKey && (record.Attribute{Tag: g.root.tag}).IsSet():
		return "set<" + t.Elem() + ">" // DynamoDB has no empty set to tell from null
	}
	return t
}

// placeGuess sums up the values that have stood in one place: an attribute, a member
// of it, the elements of that, and so on.
type placeGuess struct {
	tag      string                 // the type of them all, or mixedTag; "" before the first
	members  map[string]*placeGuess // of an M that can be a struct
	elements *placeGuess            // of an L, or the values of any other M
}

const mixedTag = "mixed"

// add takes a value that lies within so many others, and reports whether that made new places.
func (g *placeGuess) add(a record.Attribute, depth int) (grew bool) {
	holdsOthers := a.Tag == "M" || a.Tag == "L"
	if holdsOthers && depth == maxInferredDepth {
		a.Tag = mixedTag
	}
	g.setTag(a.Tag)
	if g.tag == mixedTag || !holdsOthers {
		return false
	}
	for _, part := range a.Parts {
		place := g.place(part.Name())
		isNew := place.tag == ""
		grew = place.add(part, depth+1) || isNew || grew
	}
	return grew
}

func (g *placeGuess) setTag(tag string) {
	if g.tag != "" && g.tag != tag {
		*g = placeGuess{tag: mixedTag}
	} else {
		g.tag = tag
	}
}

// place returns the guess for the member of an M with the given name, or for the elements of an L.
func (g *placeGuess) place(name string) *placeGuess {
	if member := g.members[name]; member != nil {
		return member
	}
	if g.elements != nil || name == "" || len(g.members) == maxInferredFields {
		return g.joinMembers()
	}
	if g.members == nil {
		g.members = map[string]*placeGuess{}
	}
	g.members[name] = new(placeGuess)
	return g.members[name]
}

// joinMembers makes all of g's parts share one place, and returns it.
func (g *placeGuess) joinMembers() *placeGuess {
	if g.elements == nil {
		g.elements = new(placeGuess)
	}
	for _, member := range g.members {
		g.elements.merge(member)
	}
	g.members = nil
	return g.elements
}

// merge takes all the values that other has seen.
func (g *placeGuess) merge(other *placeGuess) {
	g.setTag(other.tag)
	if g.tag == mixedTag {
		return
	}
	if other.elements != nil {
		g.joinMembers().merge(other.elements)
	}
	for name, member := range other.members {
		g.place(name).merge(member)
	}
}

// size counts g and the places within it.
func (g *placeGuess) size() int {
	size := 1
	if g.elements != nil {
		size += g.elements.size()
	}
	for _, member := range g.members {
		size += member.size()
	}
	return size
}

// tagTypes has the type for each of DynamoDB's that needs only one.
var tagTypes = map[string]keycodec.Type{
	"S": keycodec.Text, "N": keycodec.Decimal, "B": keycodec.Blob, "BOOL": keycodec.Boolean,
	"SS": "frozen<set<text>>", "NS": "frozen<set<decimal>>", "BS": "frozen<set<blob>>",
}

// result returns a frozen type, in which empty is not null. A nil g has seen no value.
//
// NULL needs anyValueType, since a null field stands for a member that is absent.
func (g *placeGuess) result() keycodec.Type {
	var t keycodec.Type
	switch {
	case g == nil:
	case g.tag == "L":
		t = "frozen<list<" + g.elements.result() + ">>"
	case g.tag == "M" && g.members == nil:
		t = "frozen<map<text, " + g.elements.result() + ">>"
	case g.tag == "M":
		var fields []keycodec.Field
		for _, name := range slices.Sorted(maps.Keys(g.members)) {
			fields = append(fields, keycodec.Field{Name: name, Type: g.members[name].result()})
		}
		t, _ = keycodec.StructOf("", fields...) // it fails if the names are too long
	default:
		t = tagTypes[g.tag]
	}
	if t.Kind() == keycodec.KindNull {
		return anyValueType
	}
	return t
}
