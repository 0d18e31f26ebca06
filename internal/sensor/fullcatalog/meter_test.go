package fullcatalog

import (
	"reflect"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/sensor"
)

func TestParseMeters(t *testing.T) {
	plug := sensor.Address{Sensor: "prometheus", URL: "http://plug:9784/metrics", Kind: sensor.Wall, Metric: "plug_watts", Unit: "watts", Labels: map[string]string{"name": "rack 1, left"}}
	for _, c := range []struct {
		given []string
		want  sensor.Address
	}{
		{[]string{" bmc "}, sensor.Address{Sensor: "redfish", URL: "https://bmc/redfish/v1", Kind: sensor.Wall}},
		{[]string{"http://[::1]:8000/redfish/v1/Chassis/1U"}, sensor.Address{Sensor: "redfish", URL: "http://[::1]:8000/redfish/v1/Chassis/1U", Kind: sensor.Wall}},
		{[]string{`plug:9784,metric=plug_watts, name="rack 1, left"`}, plug},
		{[]string{"plug:9784", "metric=plug_watts", "name=rack 1, left"}, plug},
		{
			[]string{"node/probe?ids=1,2,metric=xpu_energy_joules_total,kind=GPU,unit=mJ,id=*"},
			sensor.Address{Sensor: "prometheus", URL: "http://node/probe?ids=1,2", Kind: sensor.GPU, Metric: "xpu_energy_joules_total", Unit: "mJ", Labels: map[string]string{"id": "*"}},
		},
	} {
		got, err := ParseMeters("--meter", c.given)
		if err != nil {
			t.Errorf("%q: %v", c.given, err)
		} else if !reflect.DeepEqual(got, []sensor.Address{c.want}) {
			t.Errorf("%q: got %+v, want %+v", c.given, got, c.want)
		}
	}
}

func TestParseMetersRefuses(t *testing.T) {
	for given, want := range map[string]string{
		"":                                     "--meter number 1: its URL is not an HTTP address",
		"root:hunter2@bmc":                     "put the account in WATTMARK_REDFISH_USER",
		"plug:9784/metrics?key=hunter2":        "add ,metric=NAME",
		"plug,unit=W":                          "no metric",
		"plug,metric=power":                    "does not end in a unit",
		"plug,metric=uptime_seconds":           "does not end in a unit",
		"plug,metric=power,unit=MW":            `the unit "MW" is not known`,
		"plug,metric=power,unit=V":             `the unit "V" is not known`,
		"plug,metric=a_watts,kind=fan":         `the kind "fan" is unknown`,
		"plug,metric=a_watts,metric=b_watts":   "it gives metric twice",
		"ftp://me:hunter2@plug,metric=a_watts": "not an HTTP address",
	} {
		_, err := ParseMeters("--meter", []string{given})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", given, err, want)
		} else if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: the error shows the secret: %v", given, err)
		}
	}
}

func FuzzParseMeters(f *testing.F) {
	f.Add("plug:9784,metric=plug_watts,id=*")
	f.Add("https://bmc/redfish/v1")
	f.Fuzz(func(t *testing.T, text string) {
		meters, err := ParseMeters("--meter", []string{text})
		if err == nil && !strings.HasPrefix(meters[0].URL, "http") {
			t.Errorf("%q gave %+v", text, meters)
		}
	})
}
