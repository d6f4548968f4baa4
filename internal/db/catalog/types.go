package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/keycodec"
)

// changeTypes is Change for the named types. decide changes a copy of them in place.
func (c *Catalog) changeTypes(ctx context.Context, decide func(*version.Version, usertype.Set) (version.Change, error)) error {
	return c.Pipeline.ExclusiveSynced(ctx, func() error {
		types := c.Versions.Types().Clone()
		return c.Versions.ApplyUnlogged(func(v *version.Version) (version.Change, error) {
			change, err := decide(v, types)
			change.Types = types
			return change, err
		})
	})
}

func inType(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("type %.100q: %w", name, err)
}

var errNoType = fmt.Errorf("%w: it does not exist", errs.ErrSchema)

// CreateType adds structs to the named types, in one manifest.
func (c *Catalog) CreateType(ctx context.Context, added ...keycodec.Type) error {
	for _, t := range added {
		if err := schema.CheckNamedType(t); err != nil {
			return err
		}
	}
	return c.changeTypes(ctx, func(_ *version.Version, types usertype.Set) (version.Change, error) {
		for _, t := range added {
			name := t.Name()
			if _, exists := types[name]; exists {
				return version.Change{}, inType(name, fmt.Errorf("%w: it exists already", errs.ErrSchema))
			}
			types[name] = usertype.Freeze(t)
		}
		return version.Change{}, nil
	})
}

// AlterType gives a named type the fields that edit makes of its own, which it may rename and add to.
// Every type and column that uses it changes with it, in one manifest.
func (c *Catalog) AlterType(ctx context.Context, name string, edit func([]keycodec.Field) ([]keycodec.Field, error)) error {
	return c.changeTypes(ctx, func(v *version.Version, types usertype.Set) (version.Change, error) {
		old, exists := types[name]
		if !exists {
			return version.Change{}, inType(name, errNoType)
		}
		altered, err := editFields(old, edit)
		if err != nil {
			return version.Change{}, inType(name, err)
		}
		replacer := usertype.NewReplacer(old, altered)
		if err := replaceInTypes(types, replacer); err != nil {
			return version.Change{}, inType(name, err)
		}
		tables, err := replaceInTables(v.Tables, replacer)
		return version.Change{Tables: v.With(tables...)}, inType(name, err)
	})
}

func editFields(old keycodec.Type, edit func([]keycodec.Field) ([]keycodec.Field, error)) (keycodec.Type, error) {
	fields, err := edit(old.Fields())
	if err != nil {
		return "", err
	}
	taken := map[string]bool{}
	for _, field := range fields {
		if taken[field.Name] {
			return "", fmt.Errorf("%w: two fields would be named %.100q", errs.ErrSchema, field.Name)
		}
		if slices.Contains(usertype.Structs(field.Type), old) {
			return "", fmt.Errorf("%w: field %.100q would make the type hold itself", errs.ErrSchema, field.Name)
		}
		taken[field.Name] = true
	}
	altered, err := keycodec.StructOf(old.Name(), fields...)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errs.ErrSchema, err)
	}
	return altered, nil
}

func replaceInTypes(types usertype.Set, replacer usertype.Replacer) (err error) {
	for _, name := range types.Names() {
		if types[name], err = replacer.Replace(types[name]); err != nil {
			return inType(name, err)
		}
	}
	return nil
}

// replaceInTables returns only the tables that change.
func replaceInTables(tables []*version.Table, replacer usertype.Replacer) (changed []*version.Table, _ error) {
	for _, table := range tables {
		d, err := replaceInColumns(table.Schema.Definition, replacer)
		if err != nil {
			return nil, err
		}
		if slices.Equal(d.Columns, table.Schema.Columns) {
			continue
		}
		redefined, err := table.Redefined(d)
		if err != nil {
			return nil, err
		}
		changed = append(changed, redefined)
	}
	return changed, nil
}

func replaceInColumns(d schema.Definition, replacer usertype.Replacer) (schema.Definition, error) {
	for _, column := range d.Columns {
		replaced, err := replacer.Replace(column.Type)
		if err != nil {
			return d, fmt.Errorf("table %.100q: column %.100q: %w", d.Name, column.Name, err)
		}
		if replaced == column.Type {
			continue
		}
		if d, err = d.WithType(column.ID, replaced); err != nil {
			return d, err
		}
	}
	return d, nil
}

// DropTypes removes named types with one manifest. It fails if a table or a remaining type uses one.
func (c *Catalog) DropTypes(ctx context.Context, names []string) error {
	return c.changeTypes(ctx, func(v *version.Version, types usertype.Set) (version.Change, error) {
		dropped := usertype.Set{}
		for _, name := range names {
			if _, exists := types[name]; !exists {
				return version.Change{}, inType(name, errNoType)
			}
			dropped[name] = types[name]
		}
		for name := range dropped {
			delete(types, name)
		}
		return version.Change{Flags: manifest.FreesSpace}, checkUnused(dropped, types, v.Tables)
	})
}

func checkUnused(dropped, types usertype.Set, tables []*version.Table) error {
	for _, name := range types.Names() {
		if used := dropped.FirstIn(types[name]); used != "" {
			return inType(used, fmt.Errorf("%w: type %.100q uses it", errs.ErrSchema, name))
		}
	}
	for _, table := range tables {
		for _, column := range table.Schema.Columns {
			if used := dropped.FirstIn(column.Type); used != "" {
				return inType(used, fmt.Errorf("%w: column %.100q of table %.100q uses it", errs.ErrSchema, column.Name, table.Schema.Name))
			}
		}
	}
	return nil
}
