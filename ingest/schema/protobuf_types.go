package schema

import (
	"context"
	"embed"
	"errors"
	"io"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// builtIn has the files that a registry lets schemas import with no reference,
// beyond Google's standard ones.
//
//go:embed imports
var builtIn embed.FS

var protoScalars = map[protoreflect.Kind]*typ{
	protoreflect.BoolKind:     {kind: boolean, encoding: varint},
	protoreflect.Int32Kind:    {kind: integer, encoding: varint32},
	protoreflect.Int64Kind:    {kind: integer, encoding: varint},
	protoreflect.Uint32Kind:   {kind: unsigned, encoding: varint32},
	protoreflect.Uint64Kind:   {kind: unsigned, encoding: varint},
	protoreflect.Sint32Kind:   {kind: integer, encoding: zigzag},
	protoreflect.Sint64Kind:   {kind: integer, encoding: zigzag},
	protoreflect.Sfixed32Kind: {kind: integer, encoding: fixed32},
	protoreflect.Sfixed64Kind: {kind: integer, encoding: fixed64},
	protoreflect.Fixed32Kind:  {kind: unsigned, encoding: fixed32},
	protoreflect.Fixed64Kind:  {kind: unsigned, encoding: fixed64},
	protoreflect.FloatKind:    {kind: float, encoding: fixed32},
	protoreflect.DoubleKind:   {kind: double, encoding: fixed64},
	protoreflect.StringKind:   {kind: text, encoding: prefixed},
	protoreflect.BytesKind:    {kind: blob, encoding: prefixed},
}

// wellKnown has the messages that stand for one value. A scalar among them must
// have the fields that are given by their kinds, numbered from 1.
var wellKnown = map[protoreflect.FullName]struct {
	kind   kind
	fields []kind
}{
	"google.protobuf.Timestamp":   {instant, []kind{integer, integer}},
	"google.type.Date":            {date, []kind{integer, integer, integer}},
	"confluent.type.Decimal":      {decimal, []kind{blob, unsigned, integer}},
	"google.type.Decimal":         {kind: wrapper},
	"google.protobuf.BoolValue":   {kind: wrapper},
	"google.protobuf.Int32Value":  {kind: wrapper},
	"google.protobuf.Int64Value":  {kind: wrapper},
	"google.protobuf.UInt32Value": {kind: wrapper},
	"google.protobuf.UInt64Value": {kind: wrapper},
	"google.protobuf.FloatValue":  {kind: wrapper},
	"google.protobuf.DoubleValue": {kind: wrapper},
	"google.protobuf.StringValue": {kind: wrapper},
	"google.protobuf.BytesValue":  {kind: wrapper},
	"google.protobuf.Struct":      {kind: wrapper},
	"google.protobuf.Value":       {kind: wrapper},
	"google.protobuf.ListValue":   {kind: wrapper},
}

// parseProtobuf returns the last source's file. Imports never come from the disk.
func parseProtobuf(ctx context.Context, sources []Source) (protoreflect.FileDescriptor, error) {
	const rootName = "<schema>"
	texts := map[string]string{}
	for _, source := range sources {
		texts[source.Name] = source.Text
	}
	texts[rootName] = sources[len(sources)-1].Text
	open := func(name string) (io.ReadCloser, error) {
		if text, ok := texts[name]; ok {
			return io.NopCloser(strings.NewReader(text)), nil
		}
		if file, err := builtIn.Open("imports/" + name); err == nil {
			return file, nil
		}
		return nil, errors.New("it imports " + name + ", but has no reference of that name")
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: open})}
	files, err := compiler.Compile(ctx, rootName)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// protoMessages has the messages converted so far.
type protoMessages map[messageForm]*typ

type messageForm struct {
	name     protoreflect.FullName
	encoding encoding
}

func (seen protoMessages) message(d protoreflect.MessageDescriptor, e encoding) *typ {
	form := messageForm{d.FullName(), e}
	if t := seen[form]; t != nil {
		return t
	}
	t := &typ{kind: record, encoding: e}
	seen[form] = t
	for i := range d.Fields().Len() {
		t.members = append(t.members, seen.member(d.Fields().Get(i)))
	}
	t.layout = newLayout(t.members, func(int) bool { return true })
	if known, ok := wellKnown[d.FullName()]; ok && (known.kind == wrapper || hasScalars(t, known.fields)) {
		t.kind, t.scale = known.kind, microsScale
	}
	return t
}

// hasScalars guards against a schema that gives a well-known name to something else.
func hasScalars(t *typ, kinds []kind) bool {
	for i, m := range t.members {
		if i >= len(kinds) || m.kind != kinds[i] || int(m.number) != i+1 || m.oneof > 0 || m.layout != nil {
			return false
		}
	}
	return len(t.members) == len(kinds)
}

func (seen protoMessages) member(f protoreflect.FieldDescriptor) *member {
	m := &member{name: string(f.Name()), typ: seen.element(f), number: int32(f.Number()), implicit: !f.HasPresence()}
	if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		m.oneof = oneof.Index() + 1
	}
	if f.IsMap() {
		entry := m.typ
		m.typ = &typ{kind: dictionary, encoding: prefixed, elem: seen.element(f.MapValue())}
		m.members = []*member{{typ: entry}}
	} else if f.IsList() {
		m.typ = &typ{kind: array, encoding: m.encoding, elem: m.typ}
	}
	return m
}

func (seen protoMessages) element(f protoreflect.FieldDescriptor) *typ {
	switch f.Kind() {
	case protoreflect.MessageKind:
		return seen.message(f.Message(), prefixed)
	case protoreflect.GroupKind:
		return seen.message(f.Message(), group)
	case protoreflect.EnumKind:
		t := &typ{kind: enum, encoding: varint32, symbols: map[int64][]byte{}}
		if f.Enum().FullName() == "google.protobuf.NullValue" {
			t.kind = null
		}
		for i := f.Enum().Values().Len() - 1; i >= 0; i-- { // of aliases, the first counts
			v := f.Enum().Values().Get(i)
			t.symbols[int64(v.Number())] = []byte(v.Name())
		}
		return t
	default:
		return protoScalars[f.Kind()]
	}
}
