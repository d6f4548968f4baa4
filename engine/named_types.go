package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ringstone/ringstone/keycodec"
)

// CreateType atomically stores structs, as [keycodec.StructOf] makes them, under their names, as CQL's
// CREATE TYPE does. It fails with [ErrSchema] if a name is empty or taken.
//
// A column can hold any struct, named type or not. What a named type adds is that CQL can refer to
// it, and that [DB.AddFields] and [DB.RenameFields] change all its uses at once. A use is any struct,
// at any depth of a column or of another named type, that has the same name and the same fields.
func (db *DB) CreateType(ctx context.Context, types ...keycodec.Type) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	return db.store.Catalog.CreateType(ctx, types...)
}

// Types returns the named types, in order of name. Each is a frozen struct.
func (db *DB) Types() ([]keycodec.Type, error) {
	if err := db.check(); err != nil {
		return nil, err
	}
	if _, err := db.store.Current.Version(); err != nil {
		return nil, err
	}
	named := db.store.Versions.Types()
	types := make([]keycodec.Type, len(named))
	for i, name := range named.Names() {
		types[i] = named[name]
	}
	return types, nil
}

// AddFields atomically appends fields to a named type and to all its uses, keys included. They are
// null in every stored value, and no data is rewritten. It fails with [ErrSchema] if the type would
// hold itself, or a use would not be valid, as a key with a duration is not.
func (db *DB) AddFields(ctx context.Context, typeName string, fields ...keycodec.Field) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	return db.store.Catalog.AlterType(ctx, typeName, func(old []keycodec.Field) ([]keycodec.Field, error) {
		return append(old, fields...), nil
	})
}

// RenameFields atomically renames fields of a named type and of all its uses. newNames maps each
// field's present name to its new one. Go structs bind to fields by name, so they must follow.
func (db *DB) RenameFields(ctx context.Context, typeName string, newNames map[string]string) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	return db.store.Catalog.AlterType(ctx, typeName, func(old []keycodec.Field) ([]keycodec.Field, error) {
		renamed := slices.Clone(old)
		for _, name := range slices.Sorted(maps.Keys(newNames)) {
			i := slices.IndexFunc(old, func(f keycodec.Field) bool { return f.Name == name })
			if i < 0 {
				return nil, fmt.Errorf("%w: there is no field %.100q", ErrSchema, name)
			}
			renamed[i].Name = newNames[name]
		}
		return renamed, nil
	})
}

// DropType atomically removes named types. It fails with [ErrSchema] if one does not exist, or is used
// by a column or by a named type that remains.
func (db *DB) DropType(ctx context.Context, names ...string) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	return db.store.Catalog.DropTypes(ctx, names)
}
