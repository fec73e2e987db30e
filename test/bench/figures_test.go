package main

import (
	"encoding/xml"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFiguresGiveMediansRangesAndRatios(t *testing.T) {
	var measured figures
	for _, value := range []float64{0.4, 0.052, 9, 0.2} {
		measured.add(toImageGreen, seconds, "Lockstep", value)
	}
	measured.add(toImageGreen, seconds, "Flux", 15)
	measured.add("Calls", count, "Lockstep", 0)
	measured.add("Calls", count, "Flux", 300)
	measured.add("Memory", mebibytes, "Lockstep", 120.4)

	assert.Equal(t, `| | Lockstep | Flux | Flux, tuned | Flux ÷ Lockstep |
|---|---|---|---|---|
| Overlays, one image: push to green status | 0.30 s (0.052–9.0) | 15.0 s¹ |  | 50.0× |
| Calls | 0¹ | 300¹ |  |  |

| | Lockstep |
|---|---|
| Memory | 120 MiB¹ |

¹ Measured once.
`, measured.markdown())

	var chart struct {
		Texts []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal([]byte(measured.chart()), &chart))
	assert.Equal(t, []string{toImageGreen, "Lockstep", "0.30 s", "Flux", "15.0 s"}, chart.Texts)
}
