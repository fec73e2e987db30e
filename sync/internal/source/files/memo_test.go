package files

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMemoKeepsWhatIsInUseWithinItsBudget(t *testing.T) {
	t.Parallel()
	const hot, weight = -1, 9
	m := memo[int, int]{budget: 100, weigh: func(value int) int { return value }}
	computed := map[int]int{}
	for i := range 1000 {
		for _, key := range []int{i, hot} {
			_, err := m.get(key, func() (int, error) {
				computed[key]++
				return weight, nil
			})
			require.NoError(t, err)
		}
	}
	assert.Equal(t, 1, computed[hot])
	assert.LessOrEqual(t, len(m.young)+len(m.old), 2*m.budget/weight)
}
