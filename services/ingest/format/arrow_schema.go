package format

import (
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"nuruk/schemas/fieldpath"
)

// children returns the arrays that an array is made of, each with the step that leads to it, or nil for a leaf.
// A map is made of its keys and its values.
func children(values arrow.Array) (steps []string, arrays []arrow.Array) {
	switch values := values.(type) {
	case *array.Struct:
		for i, field := range values.DataType().(*arrow.StructType).Fields() {
			steps, arrays = append(steps, field.Name), append(arrays, values.Field(i))
		}
	case *array.Map:
		return []string{fieldpath.Members, fieldpath.Members}, []arrow.Array{values.Keys(), values.Items()}
	case array.ListLike:
		return []string{fieldpath.Elements}, []arrow.Array{values.ListValues()}
	}
	return steps, arrays
}

// arrowColumns returns the leaves of an array.
func arrowColumns(path fieldpath.Path, values arrow.Array) (columns []column) {
	steps, arrays := children(values)
	if arrays == nil {
		kind := values.DataType()
		if dictionary, is := kind.(*arrow.DictionaryType); is {
			kind = dictionary.ValueType
		}
		isText := slices.Contains([]arrow.Type{arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW}, kind.ID())
		return []column{{path: path, isText: isText, size: sizeOf(values)}}
	}
	for i, child := range arrays {
		columns = append(columns, arrowColumns(slices.Concat(path, namedPath(steps[i])), child)...)
	}
	if _, isMap := values.(*array.Map); isMap {
		columns[0].isText = false
	}
	return columns
}

func sizeOf(values arrow.Array) (size int64) {
	if dictionary, is := values.(*array.Dictionary); is {
		size = sizeOf(dictionary.Dictionary())
	}
	for _, buffer := range values.Data().Buffers() {
		if buffer != nil {
			size += int64(buffer.Len())
		}
	}
	return size
}

// An arrowField reads the parts of an array that are used.
type arrowField struct {
	name     string
	values   arrow.Array
	column   int // of a leaf
	children []*arrowField
}

// usedFields returns nil if no column of an array is used. next counts the columns, in the order of [arrowColumns].
func usedFields(values arrow.Array, used []bool, next *int) *arrowField {
	field := &arrowField{values: values, column: *next}
	steps, arrays := children(values)
	if arrays == nil {
		*next++
		if used[field.column] {
			return field
		}
	}
	for i, array := range arrays {
		if child := usedFields(array, used, next); child != nil {
			child.name, field.children = steps[i], append(field.children, child)
		}
	}
	if field.children == nil {
		return nil
	}
	return field
}

// read returns the value at an index. It also leaves each leaf's value in cells, by column.
func (f *arrowField) read(index int, cells []any, meter *rowMeter) (*tree, error) {
	node := &tree{name: f.name}
	if f.children == nil {
		node.scalar = arrowCell(f.values, index)
		cells[f.column] = node.scalar
	}
	if err := meter.add(node.scalar); err != nil || f.children == nil || f.values.IsNull(index) {
		return node, err
	}
	list, isList := f.values.(array.ListLike)
	if !isList {
		node.kind = structTree
		return node, f.readChildren(node, index, cells, meter)
	}
	node.kind = listTree
	_, isMap := list.(*array.Map)
	if isMap {
		node.kind = mapTree
	}
	for i, end := list.ValueOffsets(index); i < end; i++ {
		parent := node
		if isMap {
			parent = new(tree)
			node.children = append(node.children, parent)
		}
		if err := f.readChildren(parent, int(i), cells, meter); err != nil {
			return nil, err
		}
	}
	return node, nil
}

func (f *arrowField) readChildren(parent *tree, index int, cells []any, meter *rowMeter) error {
	for _, field := range f.children {
		child, err := field.read(index, cells, meter)
		if err != nil {
			return err
		}
		parent.children = append(parent.children, child)
	}
	return nil
}

// arrowCell returns a value as [parquetCell] does for the same type.
func arrowCell(values arrow.Array, index int) any {
	if values.IsNull(index) {
		return nil
	}
	switch values := values.(type) {
	case *array.Dictionary:
		return arrowCell(values.Dictionary(), values.GetValueIndex(index))
	case *array.Float16:
		return halfFloat(values.Value(index).Uint16())
	case *array.Float32:
		return values.Value(index)
	case *array.Float64:
		return values.Value(index)
	case *array.Decimal32:
		return decimal(big.NewInt(int64(values.Value(index))), values.DataType().(arrow.DecimalType).GetScale())
	case *array.Decimal64:
		return decimal(big.NewInt(int64(values.Value(index))), values.DataType().(arrow.DecimalType).GetScale())
	case *array.Decimal128:
		return decimal(values.Value(index).BigInt(), values.DataType().(arrow.DecimalType).GetScale())
	case *array.Decimal256:
		return decimal(values.Value(index).BigInt(), values.DataType().(arrow.DecimalType).GetScale())
	case *array.Timestamp:
		return timestamp(values.Value(index).ToTime(values.DataType().(*arrow.TimestampType).Unit))
	}
	cell := values.GetOneForMarshal(index)
	if text, is := cell.(string); is {
		return strings.Clone(text) // it points into the batch
	}
	return cell
}
