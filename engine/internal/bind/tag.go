package bind

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode"

	"github.com/ringstone/ringstone/keycodec"
)

const tagKey = "ringstone"

// openKinds are what type= may name without saying what it holds, which the field's Go type then supplies.
var openKinds = map[string]keycodec.Kind{"set": keycodec.KindSet, "tuple": keycodec.KindTuple}

var roles = map[string]Role{"partition": Partition, "routing": Partition, "clustering": Clustering, "static": Static}

// lookupTag refuses a tag that package reflect would take for none at all.
func lookupTag(all reflect.StructTag) (tag string, tagged bool, err error) {
	tag, tagged = all.Lookup(tagKey)
	if !tagged && strings.Contains(" "+string(all), " "+tagKey+":") {
		return "", false, fmt.Errorf("malformed tag `%s`", all)
	}
	return tag, tagged, nil
}

// A parsedTag is all that a field's tag says.
type parsedTag struct {
	Field
	conversion
}

// A conversion is what a field's tag says of how its values become those of its column.
type conversion struct {
	use  methodUse
	json bool
	// openKind is set by type=set and type=tuple.
	openKind keycodec.Kind
}

var methodUses = map[string]methodUse{"marshaled": alwaysMarshaled, "raw": neverMarshaled}

// parseTag returns the field that tag asks for, with no Type unless it spells one out.
func parseTag(tag, defaultName string) (parsedTag, error) {
	name, options, _ := strings.Cut(tag, ",")
	if name != defaultName && beginsWithOption(tag) {
		return parsedTag{}, fmt.Errorf("a tag begins with the column's name: write %q for the default one", ","+tag)
	}
	if name != strings.TrimSpace(name) || name == "-" {
		return parsedTag{}, fmt.Errorf("%q cannot be a column's name", name)
	}
	field := parsedTag{Field: Field{Name: name}}
	if name == "" {
		field.Name = defaultName
	}
	if options == "" {
		return field, nil
	}
	for _, option := range splitOptions(options) {
		if err := field.apply(option); err != nil {
			return parsedTag{}, err
		}
	}
	if field.Descending && field.Role != Clustering {
		return parsedTag{}, errors.New("desc needs clustering")
	}
	if field.json && field.use != followColumn {
		return parsedTag{}, errors.New("it can be only one of json, marshaled and raw")
	}
	return field, nil
}

// splitOptions splits at the commas that are not within a type's angle brackets.
func splitOptions(options string) (split []string) {
	start, depth := 0, 0
	for i, c := range options {
		switch {
		case c == '<':
			depth++
		case c == '>':
			depth--
		case c == ',' && depth <= 0:
			split = append(split, options[start:i])
			start = i + 1
		}
	}
	return append(split, options[start:])
}

// beginsWithOption reports whether what stands in the place of the name was
// meant as an option: taking "clustering" for a name would quietly make rows
// overwrite each other. A role is a name if another role follows it, as in
// "partition,clustering", or only a comma.
func beginsWithOption(tag string) bool {
	name, options, _ := strings.Cut(tag, ",")
	if roles[name] == Regular {
		return strings.Contains(name, "=")
	}
	for option := range strings.SplitSeq(options, ",") {
		if role := roles[option]; role != Regular && role != roles[name] {
			return false
		}
	}
	return tag != name+","
}

func (f *parsedTag) apply(option string) error {
	typeName, isType := strings.CutPrefix(option, "type=")
	switch role := roles[option]; {
	case role != Regular:
		if f.Role != Regular && f.Role != role {
			return errors.New("it can be only one of partition, clustering and static")
		}
		f.Role = role
		f.Routing = f.Routing || option == "routing"
	case option == "desc":
		f.Descending = true
	case option == "json":
		f.json = true
	case methodUses[option] != followColumn:
		if f.use != followColumn {
			return errors.New("it can be only one of marshaled and raw")
		}
		f.use = methodUses[option]
	case isType && f.Explicit:
		return errors.New("type= is given twice")
	case isType && openKinds[strings.ToLower(typeName)] != keycodec.KindNull:
		f.openKind = openKinds[strings.ToLower(typeName)]
		f.Explicit = true
	case isType:
		t, err := keycodec.ParseType(typeName)
		if err != nil {
			return err
		}
		f.Type = t
		f.Explicit = true
	default:
		return fmt.Errorf("unknown tag option %q", option)
	}
	return nil
}

// snakeCase returns a field's default column name. These names are stored, so
// the rule cannot change: a word begins at a capital that follows a small
// letter or digit (UserID), and at the last of several capitals if a small letter
// follows (HTTPServer), unless that is a plural (IDs) or a version (IPv4).
func snakeCase(name string) string {
	runes := []rune(name)
	at := func(i int) rune {
		if i < 0 || i >= len(runes) {
			return '_'
		}
		return runes[i]
	}
	var b strings.Builder
	for i, r := range runes {
		before := at(i - 1)
		after := at(i + 1)
		plural := after == 's' && !unicode.IsLower(at(i+2))
		version := after == 'v' && unicode.IsDigit(at(i+2))
		followsAcronym := unicode.IsLower(after) && !plural && !version
		beginsWord := !unicode.IsUpper(before) || followsAcronym
		if unicode.IsUpper(r) && before != '_' && beginsWord {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
