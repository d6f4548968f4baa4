package syntax

// Statement is a pointer to one of the statement types of this file.
type Statement interface{ statement() }

// Kind says what a Term is.
type Kind uint8

// The kinds of term. Each says what Text and Items hold.
const (
	Null    Kind = iota
	String       // Text, without its quotes
	Integer      // Text, perhaps with a sign
	Float        // Text, which may be NaN, Infinity or -Infinity
	Boolean      // Text
	UUID         // Text
	Blob         // Text, with its 0x
	List         // Items
	Set          // Items; {} is a Set, and stands for an empty map too
	Map          // Items: a key, its value, and so on
	Tuple        // Items
	Column       // Text
	Element      // the column Text, at the key or index that Items holds
	Call         // the function Text, of Items
	Star         // the * of count(*)
)

// Term is a value, or what is selected, restricted or assigned.
type Term struct {
	Kind  Kind
	At    Pos
	Text  string
	Items Items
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
	Target Term // a Column or an Element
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

// Type is a column's type: a name, and what follows it in angle brackets.
type Type struct {
	Name      Name
	Arguments []Type
}

// Definition defines a column.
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
	OfSchema    Subject = iota // every table's definition
	OfTables                   // the tables' names
	OfKeyspaces                // the keyspaces' names
	OfKeyspace                 // the definitions in Name, or in the keyspace in use if that is nil
	OfTable                    // the definition of Name
	OfEither                   // Name is a table or else a keyspace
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
func (*Truncate) statement()       {}
func (*DefineKeyspace) statement() {}
func (*DropKeyspace) statement()   {}
func (*Use) statement()            {}
func (*Describe) statement()       {}
func (*Flush) statement()          {}
func (*Compact) statement()        {}
