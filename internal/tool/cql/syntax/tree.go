package syntax

// Statement is a pointer to one of the statement types of this file.
type Statement interface{ statement() }

// Kind says what a Term is.
type Kind uint8

// The kinds of term. Each says what Text and Items hold.
const (
	Null     Kind = iota
	String        // Text, without its quotes
	Integer       // Text, perhaps with a sign
	Float         // Text, which may be NaN, Infinity or -Infinity
	Boolean       // Text
	UUID          // Text
	Blob          // Text, with its 0x
	Duration      // Text, perhaps with a sign. One like P1D is a Column, since it may be a name too
	List          // Items
	Set           // Items; {} is a Set, and stands for an empty map too
	Map           // Items: a key, its value, and so on; or a struct, with a Column for each field's name
	Tuple         // Items
	Column        // Text
	Element       // the element of Of, at the key or index that Items holds
	Field         // the field Text of Of
	Call          // the function Text, of Items
	Star          // the * of count(*)
)

// Term is a value, or what is selected, restricted or assigned.
type Term struct {
	Kind  Kind
	At    Pos
	Text  string
	Items Items
	Of    *Term
}

// Whole returns what t is an element or a field of, at any depth, or else t itself.
func (t Term) Whole() Term {
	for t.Of != nil {
		t = *t.Of
	}
	return t
}

// Operator is the test of a Relation, as it is written.
type Operator string

// The operators. The right side of In is a Tuple of the choices.
const (
	Equal        Operator = "="
	NotEqual     Operator = "!="
	Less         Operator = "<"
	LessEqual    Operator = "<="
	Greater      Operator = ">"
	GreaterEqual Operator = ">="
	In           Operator = "IN"
	Contains     Operator = "CONTAINS"
	ContainsKey  Operator = "CONTAINS KEY"
)

// Relation is one test of a WHERE or IF clause.
type Relation struct {
	Left     Term
	Operator Operator
	Right    Term
}

// Selector is one column of a result.
type Selector struct {
	Term  Term
	Alias string
}

// Ordering is one column of an ORDER BY.
type Ordering struct {
	Column     Name
	Descending bool
}

// Select is a SELECT. It has no Selectors for *.
type Select struct {
	Table                    TableName
	Selectors                []Selector
	Where                    []Relation
	OrderBy                  []Ordering
	Limit, PerPartition      *Term
	Distinct, AllowFiltering bool
}

// Verb says what a Write is.
type Verb string

// The verbs.
const (
	Insert Verb = "INSERT"
	Update Verb = "UPDATE"
	Delete Verb = "DELETE"
)

// Action is what a Change does to its target.
type Action uint8

// The actions.
const (
	Assign   Action = iota // c = v
	Add                    // c = c + v
	Subtract               // c = c - v
	Prepend                // c = v + c
	Remove                 // DELETE c
)

// Change is a value of an INSERT, an assignment of an UPDATE or a column of a DELETE.
type Change struct {
	Target Term // a Column, or an Element or a Field of one
	Action Action
	Value  Term
}

// Using is a USING clause.
type Using struct{ TTL, Timestamp *Term }

// Write is an INSERT, an UPDATE or a DELETE.
type Write struct {
	At      Pos
	Verb    Verb
	Table   TableName
	Changes []Change
	Where   []Relation
	Using   Using
	// At most one of these is set.
	If                    []Relation
	IfExists, IfNotExists bool
}

// Batch is a BEGIN BATCH of any sort.
type Batch struct {
	Using  Using
	Writes []*Write
}

// Type is the type of a column or a field.
type Type struct {
	At Pos
	// Keyword is the word that begins a built-in type, such as int, map or struct. A named type has none.
	Keyword string
	// Name is that of a named type, or the one that may follow the keyword struct.
	Name TableName
	// These are what follows in angle brackets: types, then the size of a vector; or the fields of a struct.
	Arguments []Type
	Dimension string
	Fields    []Definition
}

// Definition defines a column or a field.
type Definition struct {
	Name   Name
	Type   Type
	Static bool
}

// Key is a PRIMARY KEY. Routing is those of Partition that stand in square brackets.
type Key struct{ Partition, Routing, Clustering []Name }

// Option is one part of a WITH clause.
type Option struct {
	Name  Name
	Value Term
}

// CreateTable is a CREATE TABLE.
type CreateTable struct {
	Table       TableName
	Columns     []Definition
	Key         Key
	Order       []Ordering
	Options     []Option
	IfNotExists bool
}

// AlterTable is an ALTER TABLE, which has one of Add, Drop, Rename, RenameTo and Options.
type AlterTable struct {
	Table   TableName
	Add     []Definition
	Drop    []Name
	Options []Option
	// Rename is of columns, and RenameTo of the table.
	Rename   []Renaming
	RenameTo *TableName
	// IfExists is of the table. Lenient is ADD IF NOT EXISTS, DROP IF EXISTS or RENAME IF EXISTS.
	IfExists, Lenient bool
}

// DropTable is a DROP TABLE.
type DropTable struct {
	Table    TableName
	IfExists bool
}

// CreateType is a CREATE TYPE.
type CreateType struct {
	Type        TableName
	Fields      []Definition
	IfNotExists bool
}

// AlterType is an ALTER TYPE, which has one of Add and Rename.
type AlterType struct {
	Type   TableName
	Add    []Definition
	Rename []Renaming
	// IfExists is of the type. Lenient is ADD IF NOT EXISTS or RENAME IF EXISTS.
	IfExists, Lenient bool
}

// DropType is a DROP TYPE.
type DropType struct {
	Type     TableName
	IfExists bool
}

// Truncate is a TRUNCATE.
type Truncate struct{ Table TableName }

// DefineKeyspace is a CREATE KEYSPACE or an ALTER KEYSPACE.
type DefineKeyspace struct {
	Keyspace Name
	Options  []Option
}

// DropKeyspace is a DROP KEYSPACE.
type DropKeyspace struct {
	Keyspace Name
	IfExists bool
}

// Use is a USE.
type Use struct{ Keyspace Name }

// Subject says what a Describe asks for.
type Subject uint8

// The subjects.
const (
	OfSchema    Subject = iota // the definition of every type and table
	OfTables                   // the tables' names
	OfKeyspaces                // the keyspaces' names
	OfKeyspace                 // the definitions in Name, or in the keyspace in use if that is nil
	OfTable                    // the definition of Name
	OfTypes                    // the named types' names
	OfType                     // the definition of the type Name
	OfEither                   // Name is a table, or else a keyspace or a type
)

// Describe is a DESCRIBE.
type Describe struct {
	Subject Subject
	Name    *TableName
}

// Flush is a FLUSH. Table may be nil.
type Flush struct{ Table *TableName }

// Compact is a COMPACT. Table may be nil.
type Compact struct{ Table *TableName }

func (*Select) statement()         {}
func (*Write) statement()          {}
func (*Batch) statement()          {}
func (*CreateTable) statement()    {}
func (*AlterTable) statement()     {}
func (*DropTable) statement()      {}
func (*CreateType) statement()     {}
func (*AlterType) statement()      {}
func (*DropType) statement()       {}
func (*Truncate) statement()       {}
func (*DefineKeyspace) statement() {}
func (*DropKeyspace) statement()   {}
func (*Use) statement()            {}
func (*Describe) statement()       {}
func (*Flush) statement()          {}
func (*Compact) statement()        {}
