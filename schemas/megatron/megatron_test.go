package megatron

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCheck(t *testing.T) {
	for _, idType := range []IDType{Uint16, Int32} {
		check := func(ids []uint32, lengths ...int32) error {
			d := Dataset{Index: Index{Type: idType}}
			d.AddIDs(ids)
			d.Lengths = lengths
			return d.Check(10, 9)
		}
		require.NoError(t, check([]uint32{1, 2, 9, 9}, 3, 1))
		require.EqualError(t, check([]uint32{1, 9, 9}, 3), "document 1 has the id 9 where it cannot be")
		require.EqualError(t, check([]uint32{9, 1, 2}, 1, 2), "document 2 has the id 2 where it cannot be")
		require.EqualError(t, check([]uint32{10, 9}, 2), "document 1 has the id 10 where it cannot be")
		require.ErrorContains(t, check([]uint32{1, 9}, 3), "a length of 3")
		require.ErrorContains(t, check([]uint32{9, 9}, 1), "ids follow")
	}
}
