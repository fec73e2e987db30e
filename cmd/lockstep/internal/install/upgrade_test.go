package install

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
)

func TestAnUpgradeKeepsWhatItIsNotGiven(t *testing.T) {
	known := pflag.NewFlagSet("run", pflag.ContinueOnError)
	known.StringP("namespace", "n", "", "")
	known.String("name", "", "")
	known.StringArray("manager", nil, "")
	known.Bool("strict", false, "")
	for _, test := range []struct{ live, given, drop, want, report string }{
		{live: "--name=a --strict", want: "--name=a --strict", report: "Keeping --name=a --strict"},
		{live: "--name=a --strict", given: "--strict --name=a", want: "--name=a --strict", report: "Keeping --name=a --strict"},
		{live: "--name a --strict", given: "--name=b", want: "--name=b --strict", report: "Changing --name a to --name=b"},
		{live: "--strict", given: "--strict=false", want: "--strict=false", report: "Changing --strict to --strict=false"},
		{live: "--name --strict", given: "--strict", want: "--name --strict --strict", report: "Adding --strict"},
		{live: "-n a --strict", given: "--namespace=b", want: "--namespace=b --strict", report: "Changing -n a to --namespace=b"},
		{live: "-na --strict", drop: "namespace", want: "--strict", report: "Dropping -na"},
		{live: "--manager=a --manager=b", given: "--manager=c", want: "--manager=c", report: "Changing --manager=a --manager=b to --manager=c"},
		{live: "--newer 1 --strict", want: "--newer 1 --strict", report: "Keeping --newer 1 --strict"},
		{live: "--newer 1 --strict", drop: "newer", want: "--strict", report: "Dropping --newer 1"},
	} {
		upgrade := Upgrade{RunFlags: strings.Fields(test.given), Drop: strings.Fields(test.drop), Known: known}
		next, report := upgrade.Of(Workload{Image: "v1", RunFlags: strings.Fields(test.live)})
		assert.Equal(t, Workload{Image: "v1", RunFlags: strings.Fields(test.want)}, next, test)
		assert.Contains(t, report, test.report)
	}
}
