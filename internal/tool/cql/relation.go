package cql

import (
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// relation is a test of a WHERE or IF clause, with its names resolved against a table.
type relation struct {
	at       syntax.Pos
	operator syntax.Operator
	// columns is one column, those of a tuple, or the routing columns if token is set.
	columns []*column
	token   bool
	// path leads from the column to the element or field that is tested, if it is not tested whole.
	path []part
	// choices is the right side. Only IN has other than one, and they are sorted and distinct.
	choices choices
	// nullIsValue is set in an IF clause, where null is a value that can be equal or not.
	nullIsValue bool
}

func (s *Session) relations(t *table, given []syntax.Relation, nullIsValue bool) ([]*relation, error) {
	all := make([]*relation, len(given))
	for i, g := range given {
		r := &relation{at: g.Left.At, operator: g.Operator, nullIsValue: nullIsValue}
		if err := s.bindLeft(r, t, g.Left); err != nil {
			return nil, err
		}
		if err := s.bindRight(r, t, g); err != nil {
			return nil, err
		}
		all[i] = r
	}
	return all, nil
}

func (s *Session) bindLeft(r *relation, t *table, left syntax.Term) (err error) {
	r.token = left.Kind == syntax.Call && left.Text == "token"
	names := left.Items.All
	switch {
	case left.Kind == syntax.Column, left.Of != nil:
		names = slices.All([]syntax.Term{left.Whole()})
	case !r.token && (left.Kind != syntax.Tuple || left.Items.Len() == 0):
		return left.At.Errorf("expected a column, a tuple of columns or token(), found %s", describeTerm(left))
	}
	for _, name := range names {
		if name.Kind != syntax.Column {
			return name.At.Errorf("expected a column, found %s", describeTerm(name))
		}
		c, err := t.column(name.At, name.Text)
		if err != nil {
			return err
		}
		t.fetch(c)
		r.columns = append(r.columns, c)
	}
	switch {
	case left.Of != nil:
		r.path, err = s.path(left, r.columns[0].Type)
	case r.token && !slices.Equal(r.columns, t.routing):
		err = t.tokenError(left)
	case left.Kind == syntax.Tuple:
		first := slices.Index(t.clustering, r.columns[0])
		if first < 0 || !slices.Equal(r.columns, t.clustering[first:min(first+len(r.columns), len(t.clustering))]) {
			err = left.At.Errorf("a tuple must be of neighbouring clustering columns, in their order: (%s)", errorColumnList(t.clustering))
		}
	}
	return err
}

// rightTypes returns the types of one choice.
func (r *relation) rightTypes() ([]keycodec.Type, error) {
	var types []keycodec.Type
	for _, c := range r.columns {
		types = append(types, c.Type)
	}
	if r.token {
		types = []keycodec.Type{keycodec.Bigint}
		if !r.isBound() && r.operator != syntax.Equal {
			return nil, r.at.Errorf("token() cannot be tested with %s", r.operator)
		}
	} else if r.path != nil {
		types[0] = r.path[len(r.path)-1].typ
	}
	if r.isBound() && hasDuration(types[0]) {
		return nil, r.at.Errorf("durations have no order, so %s cannot be tested with %s", r.columns[0], r.operator)
	}
	switch r.operator {
	case syntax.Contains:
		if !types[0].Kind().IsCollection() {
			return nil, r.at.Errorf("CONTAINS needs a list, a set or a map")
		}
		types[0] = types[0].Elem()
	case syntax.ContainsKey:
		types[0] = types[0].Key()
		if types[0] == "" {
			return nil, r.at.Errorf("CONTAINS KEY needs a map")
		}
	}
	return types, nil
}

func (s *Session) bindRight(r *relation, t *table, g syntax.Relation) error {
	types, err := r.rightTypes()
	if err != nil {
		return err
	}
	r.choices.width = len(types)
	isTuple := g.Left.Kind == syntax.Tuple
	if r.operator != syntax.In {
		return s.addChoice(r, t, g.Right, types, isTuple)
	}
	// Malformed tuples must not reserve room for values that they do not have.
	count := g.Right.Items.Len()
	if isTuple {
		count = 0
		for _, choice := range g.Right.Items.All {
			count += choice.Items.Len()
		}
	}
	r.choices.values = make([]keycodec.Value, 0, count)
	for _, choice := range g.Right.Items.All {
		if err := s.addChoice(r, t, choice, types, isTuple); err != nil {
			return err
		}
	}
	r.choices.sortDistinct()
	return nil
}

func (s *Session) addChoice(r *relation, t *table, choice syntax.Term, types []keycodec.Type, isTuple bool) error {
	if !isTuple {
		return s.addOperand(r, t, choice, types[0])
	}
	if choice.Kind != syntax.Tuple || choice.Items.Len() != len(types) {
		return choice.At.Errorf("expected a tuple of values for (%s)", errorColumnList(r.columns))
	}
	for i, term := range choice.Items.All {
		if err := s.addOperand(r, t, term, types[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) addOperand(r *relation, t *table, term syntax.Term, typ keycodec.Type) error {
	v, err := s.operand(r, t, term, typ)
	r.choices.values = append(r.choices.values, v)
	return err
}

func (s *Session) operand(r *relation, t *table, term syntax.Term, typ keycodec.Type) (v keycodec.Value, err error) {
	if r.token && term.Kind == syntax.Call && term.Text == "token" {
		return s.tokenOf(t, term)
	}
	v, err = s.value(term, typ)
	mayBeNull := r.nullIsValue && (r.isChoice() || r.operator == syntax.NotEqual)
	if err == nil && v.IsNull() && !mayBeNull {
		err = term.At.Errorf("what %s is compared with cannot be null", r.columns[0])
	}
	return v, err
}

func (s *Session) tokenOf(t *table, call syntax.Term) (_ keycodec.Value, err error) {
	if call.Items.Len() != len(t.routing) {
		return keycodec.Value{}, t.tokenError(call)
	}
	key := make(tuple, len(t.routing))
	for i, item := range call.Items.All {
		if key[i], err = s.nonNullValue(item, t.routing[i].Type, "a key"); err != nil {
			return keycodec.Value{}, err
		}
	}
	token, err := keycodec.TokenOf(key...)
	return bigint(int64(token)), call.At.Wrap(err)
}

// isChoice reports whether r lists the values that its left side may have.
func (r *relation) isChoice() bool { return r.operator == syntax.Equal || r.operator == syntax.In }

func (r *relation) isLower() bool {
	return r.operator == syntax.Greater || r.operator == syntax.GreaterEqual
}
func (r *relation) isUpper() bool { return r.operator == syntax.Less || r.operator == syntax.LessEqual }
func (r *relation) isBound() bool { return r.isLower() || r.isUpper() }

func (r *relation) isInclusive() bool {
	return r.operator != syntax.Less && r.operator != syntax.Greater
}

// holds reports whether a row satisfies r, which must not be a relation on token().
func (r *relation) holds(row engine.Row) bool {
	// A tuple is of key columns, which are neighbours in the row too.
	index := r.columns[0].index
	left := tuple(row[index : index+len(r.columns)])
	for _, p := range r.path {
		left = tuple{p.of(left[0])}
	}
	switch {
	case left[0].IsNull() && (!r.nullIsValue || r.isBound()):
		return false
	case r.isChoice():
		return r.choices.contains(left)
	case r.operator == syntax.Contains || r.operator == syntax.ContainsKey:
		amongValues := r.operator == syntax.Contains && left[0].Kind() == keycodec.KindMap
		return contains(left[0], r.choices.at(0)[0], amongValues)
	case r.operator == syntax.NotEqual:
		return compareTuples(left, r.choices.at(0)) != 0
	}
	order := compareTuples(left, r.choices.at(0))
	switch {
	case order == 0:
		return r.isInclusive()
	case r.isLower():
		return order > 0
	}
	return order < 0
}

func allHold(relations []*relation, row engine.Row) bool {
	for _, r := range relations {
		if !r.holds(row) {
			return false
		}
	}
	return true
}
