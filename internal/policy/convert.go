package policy

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
)

var selectAll = &selection{whole: true}

// convert turns the selected part of a Go value into what its JSON would be in Rego, except
// that nil maps and slices are empty and no field is omitted: count(null) would be an error.
func convert(value reflect.Value, reads *selection) (*ast.Term, error) {
	switch value.Kind() {
	case reflect.String:
		return ast.StringTerm(value.String()), nil
	case reflect.Bool:
		return ast.InternedTerm(value.Bool()), nil
	case reflect.Int, reflect.Int32, reflect.Int64:
		return ast.InternedTerm(int(value.Int())), nil
	case reflect.Pointer:
		if value.IsNil() {
			return ast.NullTerm(), nil
		}
		return convert(value.Elem(), reads)
	case reflect.Slice:
		return convertSlice(value)
	case reflect.Map:
		if value.Type().Key().Kind() == reflect.String {
			return convertMap(value)
		}
	case reflect.Struct:
		if layout := layoutOf(value.Type()); !layout.marshals {
			return convertStruct(value, layout.fields, reads)
		}
	}
	converted, err := ast.InterfaceToValue(value.Interface())
	return ast.NewTerm(converted), err
}

func convertSlice(value reflect.Value) (_ *ast.Term, err error) {
	terms := make([]*ast.Term, value.Len())
	for i := range terms {
		if terms[i], err = convert(value.Index(i), selectAll); err != nil {
			return nil, err
		}
	}
	return ast.ArrayTerm(terms...), nil
}

func convertMap(value reflect.Value) (*ast.Term, error) {
	items := make([][2]*ast.Term, 0, value.Len())
	// Labels are most of any input, and reflection would copy each.
	if labels, plain := reflect.TypeAssert[map[string]string](value); plain {
		for key, text := range labels {
			items = append(items, ast.Item(ast.StringTerm(key), ast.StringTerm(text)))
		}
		return ast.ObjectTerm(items...), nil
	}
	for key, element := range value.Seq2() {
		term, err := convert(element, selectAll)
		if err != nil {
			return nil, err
		}
		items = append(items, ast.Item(ast.StringTerm(key.String()), term))
	}
	return ast.ObjectTerm(items...), nil
}

func convertStruct(value reflect.Value, fields []field, reads *selection) (*ast.Term, error) {
	items := make([][2]*ast.Term, 0, len(fields))
	for _, field := range fields {
		below := reads.field(field.name)
		if below == nil {
			continue
		}
		term, err := convert(value.FieldByIndex(field.index), below)
		if err != nil {
			return nil, err
		}
		items = append(items, ast.Item(field.key, term))
	}
	return ast.ObjectTerm(items...), nil
}

// layout is how a struct type appears in JSON.
type layout struct {
	// marshals is true for a type with a JSON form of its own, such as a time.
	marshals bool
	fields   []field
}

type field struct {
	name  string
	key   *ast.Term
	index []int
}

var layouts sync.Map // reflect.Type to *layout

func layoutOf(kind reflect.Type) *layout {
	if known, found := layouts.Load(kind); found {
		return known.(*layout)
	}
	made := &layout{marshals: kind.Implements(reflect.TypeFor[json.Marshaler]()) || kind.Implements(reflect.TypeFor[encoding.TextMarshaler]())}
	for _, member := range reflect.VisibleFields(kind) {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if !member.IsExported() || name == "-" || member.Anonymous && name == "" {
			continue
		}
		name = cmp.Or(name, member.Name)
		made.fields = append(made.fields, field{name: name, key: ast.StringTerm(name), index: member.Index})
	}
	layouts.Store(kind, made)
	return made
}
