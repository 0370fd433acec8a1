package sorted_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/sorted"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/artifact"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestSortingThroughSeveralLevelsEqualsSortingInMemory(t *testing.T) {
	sorter := sorted.Sorter{Store: testbed.Start(t).Store, FanIn: 3, Buffer: 40, Key: func(of ...any) artifact.Key { return artifact.KeyOf("test", of) }}
	random := rand.New(rand.NewPCG(1, 0))
	for _, size := range []int{0, 1, 40, 1000} {
		var want, got []sorted.Record
		require.NoError(t, sorter.Sort(t.Context(), func(add func(sorted.Record) error) (err error) {
			for len(want) < size && err == nil {
				want = append(want, sorted.Record{random.Uint64N(20) << 59, random.Uint64N(20), 0, random.Uint64N(2)})
				err = add(want[len(want)-1])
			}
			return err
		}, func(record sorted.Record) error {
			got = append(got, record)
			return nil
		}))
		slices.SortFunc(want, func(a, b sorted.Record) int { return slices.Compare(a[:], b[:]) })
		require.Equal(t, slices.Compact(want), got)
	}
}
