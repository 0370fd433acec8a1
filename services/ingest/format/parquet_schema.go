package format

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"time"

	"nuruk/schemas/fieldpath"

	"github.com/parquet-go/parquet-go"
	parquetformat "github.com/parquet-go/parquet-go/format"
)

// A parquetLeaf is a column, and the way from a row down to its values.
type parquetLeaf struct {
	column
	route   []parquetStep
	lists   int // on the way, which is its highest repetition level
	logical parquetformat.LogicalTypeValue
}

// A parquetStep is a node of the schema.
type parquetStep struct {
	name string // empty for the groups that only wrap a list's elements
	// defined is the definition level from which the node is there, and not null or an empty list.
	defined int
	repeats treeKind // a list or a map, if it is repeated
}

// parquetLeaves returns those under a group, in the file's order.
func parquetLeaves(group *parquet.Column, above parquetLeaf) (leaves []parquetLeaf) {
	for _, node := range group.Columns() {
		leaves = append(leaves, leavesOf(node, node.Name(), listTree, above)...)
	}
	return leaves
}

func leavesOf(node *parquet.Column, name string, repeats treeKind, above parquetLeaf) []parquetLeaf {
	leaf, step := above, parquetStep{name: name, defined: node.MaxDefinitionLevel()}
	leaf.path = slices.Clone(above.path)
	if name != "" {
		leaf.path = append(leaf.path, namedPath(name)...)
	}
	if node.Repeated() {
		step.repeats, leaf.lists = repeats, above.lists+1
		leaf.path = append(leaf.path, fieldpath.Step{fieldpath.Elements})
	}
	leaf.route = append(slices.Clone(above.route), step)
	if logical := node.Type().LogicalType(); logical != nil {
		leaf.logical = logical.Value
	} else {
		leaf.logical = nil
	}
	if node.Leaf() {
		_, isDecimal := leaf.logical.(*parquetformat.DecimalType)
		leaf.isText = node.Type().Kind() == parquet.ByteArray && !isDecimal
		return []parquetLeaf{leaf}
	}
	children := node.Columns()
	if len(children) != 1 || !children[0].Repeated() {
		return parquetLeaves(node, leaf)
	}
	switch leaf.logical.(type) {
	case *parquetformat.ListType:
		return listLeaves(node, leaf)
	case *parquetformat.MapType:
		return mapLeaves(children[0], leaf)
	}
	return parquetLeaves(node, leaf)
}

// listLeaves leaves out the names that writers give to a list's inner groups, such as list and element.
func listLeaves(list *parquet.Column, above parquetLeaf) []parquetLeaf {
	repeated := list.Columns()[0]
	// In the older layouts, the repeated node is itself the element.
	if len(repeated.Columns()) != 1 || repeated.Name() == "array" || repeated.Name() == list.Name()+"_tuple" {
		return leavesOf(repeated, "", listTree, above)
	}
	above.lists++
	above.path = append(slices.Clone(above.path), fieldpath.Step{fieldpath.Elements})
	above.route = append(slices.Clone(above.route), parquetStep{defined: repeated.MaxDefinitionLevel(), repeats: listTree})
	return leavesOf(repeated.Columns()[0], "", listTree, above)
}

// mapLeaves gives the keys and the values paths that go through *, as an object's members have.
func mapLeaves(entries *parquet.Column, above parquetLeaf) []parquetLeaf {
	leaves := leavesOf(entries, "", mapTree, above)
	depth := len(above.path)
	for i, leaf := range leaves {
		leaves[i].path = slices.Concat(above.path, fieldpath.Path{{fieldpath.Members}}, leaf.path[min(depth+2, len(leaf.path)):])
		leaves[i].isText = leaf.isText && i > 0
	}
	return leaves
}

// place puts a value into a row. elements has its place in each list on the way, counted from 0 but for the row's own.
func (l *parquetLeaf) place(node *tree, elements []int, defined int, value any) {
	level := 0
	for _, step := range l.route {
		if step.name != "" {
			node = node.member(step.name)
		}
		if step.repeats != scalarTree {
			node.kind = step.repeats
		}
		if defined < step.defined {
			return
		}
		if step.repeats != scalarTree {
			level++
			for len(node.children) <= elements[level] {
				node.children = append(node.children, new(tree))
			}
			node = node.children[elements[level]]
		}
	}
	node.scalar = value
}

// parquetCell returns a value as its logical type means it.
func parquetCell(value parquet.Value, logical parquetformat.LogicalTypeValue) any {
	if value.IsNull() {
		return nil
	}
	switch logical := logical.(type) {
	case *parquetformat.DecimalType:
		return decimal(unscaled(value), logical.Scale)
	case *parquetformat.Float16Type:
		return halfFloat(binary.LittleEndian.Uint16(value.ByteArray()))
	case *parquetformat.UUIDType:
		id := value.ByteArray()
		return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	case *parquetformat.DateType:
		return time.Unix(int64(value.Int32())*24*60*60, 0).UTC().Format(time.DateOnly)
	case *parquetformat.TimestampType:
		perSecond := int64(time.Second / logical.Unit.Value.Duration())
		return timestamp(time.Unix(value.Int64()/perSecond, value.Int64()%perSecond*(1e9/perSecond)))
	case *parquetformat.TimeType:
		return time.Time{}.Add(time.Duration(integer(value)) * logical.Unit.Value.Duration()).Format("15:04:05.999999999")
	case *parquetformat.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return value.Uint64()
		} else if !logical.IsSigned {
			return value.Uint32()
		}
	}
	switch value.Kind() {
	case parquet.Boolean:
		return value.Boolean()
	case parquet.Int32, parquet.Int64:
		return integer(value)
	case parquet.Int96: // Spark's timestamp: nanoseconds, and a Julian day
		const unixEpoch = 2440588
		words := value.Int96()
		return timestamp(time.Unix((int64(words[2])-unixEpoch)*24*60*60, int64(words[1])<<32|int64(words[0])))
	case parquet.Float:
		return value.Float()
	case parquet.Double:
		return value.Double()
	}
	return string(value.ByteArray())
}

func integer(value parquet.Value) int64 {
	if value.Kind() == parquet.Int32 {
		return int64(value.Int32())
	}
	return value.Int64()
}

// unscaled returns a decimal's digits. Its bytes are big-endian, in two's complement.
func unscaled(value parquet.Value) *big.Int {
	if value.Kind() == parquet.Int32 || value.Kind() == parquet.Int64 {
		return big.NewInt(integer(value))
	}
	data := value.ByteArray()
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}
