package parquetfile

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"livecube/cubing/idset"
	"livecube/cubing/vector"
)

var errUnknownID = errors.New("it names an id that its dictionary lacks")

// Column reads the column that has field's id. An id column comes back coded
// on field.IDs. So does text that has a dictionary in the file, on a Dict of
// NULL and then its distinct values. All else is flat. The result shares no
// memory with the file.
func (f *File) Column(field Field) (*vector.Vector, error) {
	stored, err := f.find(field)
	if err != nil {
		return nil, err
	}
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.storedColumn, d.rows, d.chunk = stored, f.rows, d.chunk[:0]
	if f.rows > 0 {
		if _, err := f.read(&d.chunk, stored.pages); err != nil {
			return nil, inColumn(field, err)
		}
	}
	v, err := d.column(field)
	if err != nil {
		return nil, inColumn(field, damaged("%w", err))
	}
	return v, nil
}

func (d *decoder) column(field Field) (v *vector.Vector, err error) {
	v = &vector.Vector{Type: field.Type, Len: d.rows, Scale: field.Type.Scale}
	switch field.class() {
	case idCodes:
		return d.readIDs(field.IDs)
	case texts, blobs:
		return d.readText(field.Type)
	case numerics:
		if v, err = d.readText(vector.Text.Type()); err != nil {
			return nil, err
		}
		return numericsFromText(v)
	case sets:
		return d.readSets(field)
	case booleans:
		v.Ints, err = readFixed(d, decodeBooleans)
	case ints32:
		v.Ints, err = readFixed(d, d.decodeInts32)
	case doubles:
		v.Floats, err = readFixed(d, func(dst []float64, p page) ([]float64, error) { return decoding(p).DecodeDouble(dst, p.data) })
	case decimals128:
		var digits []decimal128.Num
		digits, err = readFixed(d, decodeInts128)
		setDecimals(v, digits)
	default:
		v.Ints, err = readFixed(d, func(dst []int64, p page) ([]int64, error) { return decoding(p).DecodeInt64(dst, p.data) })
	}
	v.Nulls = d.nullFlags()
	return v, err
}

// decoding returns the encoding of a page that holds values, not indexes.
func decoding(p page) encoding.Encoding {
	for _, known := range []encoding.Encoding{plainEncoding, deltaEncoding, splitEncoding, lengthsEncoding} {
		if known.Encoding() == p.encoding {
			return known
		}
	}
	return encoding.NotSupported{}
}

// readFixed reads a column of values of one size, with a slot for every row.
// decode gives a page's values, using the capacity of its empty dst.
func readFixed[T any](d *decoder, decode func(dst []T, p page) ([]T, error)) ([]T, error) {
	var dictionary []T
	values := make([]T, 0, d.rows)
	err := d.scan(func(p page) (err error) {
		free := values[len(values):]
		switch {
		case p.isDictionary:
			dictionary, err = decode(make([]T, 0, p.count), p)
			return err
		case p.encoding == format.RLEDictionary:
			free, err = gather(d, free[:p.count], dictionary, p)
		default:
			free, err = decode(free, p)
		}
		if err == nil && len(free) != p.count {
			err = errMalformed
		}
		values = append(values, free...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return spread(values, d.present), nil
}

// gather fills dst with the entries that a page of indexes names.
func gather[T any](d *decoder, dst, dictionary []T, p page) ([]T, error) {
	indexes, err := d.indexes(p)
	for i, index := range indexes {
		if uint(index) >= uint(len(dictionary)) {
			return nil, errMalformed
		}
		dst[i] = dictionary[index]
	}
	return dst, err
}

func (d *decoder) decodeInts32(dst []int64, p page) (_ []int64, err error) {
	d.narrow, err = decoding(p).DecodeInt32(d.narrow, p.data)
	dst = resize(&dst, len(d.narrow))
	for i, x := range d.narrow {
		dst[i] = int64(x)
	}
	return dst, err
}

func decodeBooleans(dst []int64, p page) ([]int64, error) {
	if p.count > 8*len(p.data) {
		return nil, errMalformed
	}
	for i := range p.count {
		dst = append(dst, int64(p.data[i/8]>>(i%8)&1))
	}
	return dst, nil
}

func decodeInts128(dst []decimal128.Num, p page) ([]decimal128.Num, error) {
	for data := p.data; len(data) >= int128Size; data = data[int128Size:] {
		dst = append(dst, int128At(data))
	}
	return dst, nil
}

func (d *decoder) readIDs(ids *vector.Vector) (*vector.Vector, error) {
	raw, err := readFixed(d, func(dst []int32, p page) ([]int32, error) { return decoding(p).DecodeInt32(dst, p.data) })
	if err != nil {
		return nil, err
	}
	codes := unsafecast.Slice[uint32](raw)
	for _, code := range codes {
		if int(code) >= ids.Len {
			return nil, errUnknownID
		}
	}
	return vector.Coded(ids, codes), nil
}

// readText reads a column of byte arrays, as coded text if it has a dictionary.
func (d *decoder) readText(t vector.Type) (*vector.Vector, error) {
	var codes []uint32
	values := vector.New(t, 0)
	err := d.scan(func(p page) (err error) {
		switch {
		case p.isDictionary:
			codes = make([]uint32, 0, d.rows)
			values.AppendNull()
		case p.encoding == format.RLEDictionary:
			codes, err = d.appendCodes(codes, p, values.Len-1)
			return err
		case values.Len == 0:
			values = vector.New(values.Type, d.rows-d.nulls)
			values.Bytes = make([]byte, 0, d.unpackedSize)
		}
		a, err := d.arrays(p)
		if err == nil {
			values.AppendAll(&vector.Vector{Type: values.Type, Len: p.count, Offsets: a.offsets, Bytes: a.data})
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case codes != nil:
		return vector.Coded(values, spread(codes, d.present)), nil
	case d.nulls > 0:
		offsets, next := make([]uint32, d.rows+1), 0
		for i, level := range d.present {
			next += int(level)
			offsets[i+1] = values.Offsets[next]
		}
		values.Len, values.Offsets, values.Nulls = d.rows, offsets, d.nullFlags()
	}
	return values, nil
}

// appendCodes appends a page's indexes, plus one to leave room for NULL.
func (d *decoder) appendCodes(codes []uint32, p page, entries int) ([]uint32, error) {
	indexes, err := d.indexes(p)
	if err != nil || codes == nil {
		return nil, errMalformed
	}
	free := codes[len(codes):][:len(indexes)]
	for i, index := range indexes {
		if uint(index) >= uint(entries) {
			return nil, errMalformed
		}
		free[i] = uint32(index) + 1
	}
	return codes[:len(codes)+len(free)], nil
}

func (d *decoder) readSets(field Field) (*vector.Vector, error) {
	v := &vector.Vector{Type: field.Type, Len: d.rows, Elems: field.IDs}
	v.Sets.Grow(d.rows, 0)
	skipNulls := func() {
		for row := v.Sets.Len(); row < len(d.present) && d.present[row] == 0; row++ {
			v.Sets.Append(idset.Set{})
		}
	}
	err := d.scan(func(p page) error {
		stored, err := d.arrays(p)
		if err == nil {
			v.Sets.GrowStored(p.count, stored.at)
		}
		for i := 0; i < p.count && err == nil; i++ {
			skipNulls()
			err = v.Sets.AppendStored(stored.at(i), field.IDs.Len)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	skipNulls()
	v.Sets.Trim()
	v.Nulls = d.nullFlags()
	return v, nil
}

// arrays decodes a page of byte arrays. The result is valid until the next page is read.
func (d *decoder) arrays(p page) (a *byteArrays, err error) {
	a = &d.text
	if a.data, a.offsets, err = decoding(p).DecodeByteArray(a.data, p.data, a.offsets); err != nil || len(a.offsets) != p.count+1 {
		return nil, errMalformed
	}
	return a, nil
}
