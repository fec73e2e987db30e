package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
)

func window(action v1alpha1.WindowAction, schedule string, duration time.Duration, zone string) v1alpha1.Window {
	return v1alpha1.Window{Action: action, Schedule: schedule, Duration: metav1.Duration{Duration: duration}, TimeZone: zone}
}

// Berlin's clocks go from 02:00 to 03:00 on 2027-03-28, and from 03:00 to 02:00 on 2027-10-31.
func TestTheNextOpening(t *testing.T) {
	const berlin, now, never = "Europe/Berlin", "now", "never"
	type windows = []v1alpha1.Window
	office, night := window(v1alpha1.Allow, "0 9 * * 1-5", 8*time.Hour, berlin), window(v1alpha1.Deny, "0 22 * * *", 8*time.Hour, berlin)
	lunch := window(v1alpha1.Deny, "0 11 * * *", time.Hour, "")
	for name, c := range map[string]struct {
		windows  windows
		at, want string
	}{
		"none":                           {nil, "2027-01-04T03:00:00Z", now},
		"its first moment":               {windows{office}, "2027-01-04T09:00:00+01:00", now},
		"just before":                    {windows{office}, "2027-01-04T08:59:59+01:00", "2027-01-04T09:00:00+01:00"},
		"its end":                        {windows{office}, "2027-01-04T17:00:00+01:00", "2027-01-05T09:00:00+01:00"},
		"deny wins":                      {windows{office, lunch}, "2027-01-04T11:30:00Z", "2027-01-04T12:00:00Z"},
		"only a deny":                    {windows{lunch}, "2027-01-04T03:00:00Z", now},
		"either of two allows":           {windows{office, window(v1alpha1.Allow, "@daily", time.Hour, "")}, "2027-01-03T00:10:00Z", now},
		"over the weekend of the change": {windows{office}, "2027-03-26T18:00:00+01:00", "2027-03-29T09:00:00+02:00"},
		"a short night":                  {windows{night}, "2027-03-27T23:00:00+01:00", "2027-03-28T06:00:00+02:00"},
		"a long night":                   {windows{night}, "2027-10-30T23:00:00+02:00", "2027-10-31T06:00:00+01:00"},
		"a start that the clocks skip":   {windows{window(v1alpha1.Deny, "30 2 * * *", 2*time.Hour, berlin)}, "2027-03-28T03:00:00+02:00", "2027-03-28T04:30:00+02:00"},
		"an hour that comes twice":       {windows{window(v1alpha1.Allow, "0 2 * * *", 30*time.Minute, berlin)}, "2027-10-31T02:45:00+02:00", "2027-10-31T02:00:00+01:00"},
		"each minute of a weekend":       {windows{window(v1alpha1.Deny, "* * * * 0,6", time.Minute, "")}, "2027-01-02T00:00:30Z", "2027-01-04T00:00:00Z"},
		"for ever":                       {windows{window(v1alpha1.Deny, "* * * * *", time.Hour, "")}, "2027-01-04T03:00:00Z", never},
	} {
		t.Run(name, func(t *testing.T) {
			parsed, err := gate.ParseWindows(c.windows)
			require.NoError(t, err)
			at, err := time.Parse(time.RFC3339, c.at)
			require.NoError(t, err)
			want := map[string]time.Time{now: at}[c.want]
			if c.want != now && c.want != never {
				want, err = time.Parse(time.RFC3339, c.want)
				require.NoError(t, err)
			}
			assert.Equal(t, want.UTC(), parsed.NextOpening(at).UTC())
		})
	}
}

func TestSevenIsSunday(t *testing.T) {
	monday := time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC)
	for days, want := range map[string]string{
		"7": "Sun", "0,7": "Sun", "7-7": "Sun", "1,7": "Mon Sun", "5-7": "Fri Sat Sun", "SAT-7": "Sat Sun",
		"1-7/2": "Mon Wed Fri Sun", "2-7/2": "Tue Thu Sat", "0-7": "Mon Tue Wed Thu Fri Sat Sun", "*/7": "Sun", "1-5/7": "Mon",
	} {
		parsed, err := gate.ParseWindows([]v1alpha1.Window{window(v1alpha1.Allow, "7 7 * * "+days, 8*time.Hour, "")})
		require.NoError(t, err, days)
		var open []string
		for i := range 7 {
			if day := monday.AddDate(0, 0, i); parsed.NextOpening(day).Equal(day) {
				open = append(open, day.Format("Mon"))
			}
		}
		assert.Equal(t, want, strings.Join(open, " "), days)
	}
}

func TestAnInvalidWindowIsNamed(t *testing.T) {
	for want, w := range map[string]v1alpha1.Window{
		"timeZone: \"Berlin\"":       window(v1alpha1.Deny, "0 9 * * *", time.Hour, "Berlin"),
		"timeZone: \"Local\"":        window(v1alpha1.Deny, "0 9 * * *", time.Hour, "Local"),
		"schedule: expected":         window(v1alpha1.Deny, "0 9 * *", time.Hour, ""),
		"schedule: give the five":    window(v1alpha1.Deny, "TZ=UTC", time.Hour, ""),
		"schedule: no date":          window(v1alpha1.Deny, "0 0 30 2 *", time.Hour, ""),
		"schedule: end of range (8)": window(v1alpha1.Deny, "0 9 * * 8", time.Hour, ""),
		"schedule: end of range (7)": window(v1alpha1.Deny, "0 9 * * 1-7/0", time.Hour, ""),
		"duration":                   window(v1alpha1.Deny, "0 9 * * *", 0, ""),
	} {
		_, err := gate.ParseWindows([]v1alpha1.Window{window(v1alpha1.Allow, "0 0 29 2 *", time.Hour, ""), w})
		assert.ErrorContains(t, err, "spec.windows[1]."+want)
	}
}
