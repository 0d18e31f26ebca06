package fullcatalog

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/anypage"
	"github.com/wattmark/wattmark/internal/sensor/redfish"
)

// optionStart tells the commas between options from those in a URL or a label's value.
var optionStart = regexp.MustCompile(`,\s*([A-Za-z_]\w*)=`)

// ParseMeters reads meters as users write them: URL[,metric=NAME][,unit=UNIT][,kind=KIND][,LABEL=VALUE]….
// what names the setting in errors, which never quote a URL.
func ParseMeters(what string, texts []string) (meters []sensor.Address, err error) {
	for i, text := range rejoined(texts) {
		meter, err := parseMeter(text)
		if err != nil {
			return nil, fmt.Errorf("%s number %d: %w", what, i+1, err)
		}
		meters = append(meters, meter)
	}
	return meters, nil
}

// rejoined gives an option back to its URL, where YAML has taken the comma for a list's.
func rejoined(items []string) (texts []string) {
	for _, item := range items {
		start := optionStart.FindStringIndex("," + item)
		if len(texts) > 0 && start != nil && start[0] == 0 {
			texts[len(texts)-1] += "," + item
		} else {
			texts = append(texts, item)
		}
	}
	return texts
}

func parseMeter(text string) (sensor.Address, error) {
	address, options, err := splitOptions(text)
	if err != nil {
		return sensor.Address{}, err
	}
	if len(options) == 0 {
		return controllerAt(address)
	}
	meter := sensor.Address{Sensor: sensor.AnyPage, Kind: sensor.Wall, Labels: map[string]string{}}
	for name, value := range options {
		switch name {
		case "metric":
			meter.Metric = value
		case "unit":
			meter.Unit = value
		case "kind":
			meter.Kind = sensor.Kind(strings.ToLower(value))
		default:
			meter.Labels[name] = value
		}
	}
	if meter.Metric == "" {
		return meter, errors.New("it has options but no metric; add metric=NAME, or for Redfish give the URL alone")
	}
	if !slices.Contains([]sensor.Kind{sensor.Wall, sensor.GPU, sensor.CPU, sensor.DRAM}, meter.Kind) {
		return meter, fmt.Errorf("the kind %q is unknown; use wall, gpu, cpu or dram", meter.Kind)
	}
	meter.Unit = cmp.Or(meter.Unit, anypage.UnitInName(meter.Metric))
	if err := anypage.CheckUnit(meter.Unit); err != nil {
		return meter, err
	}
	meter.URL, err = httpurl.Complete("its URL", address, "/metrics")
	return meter, err
}

func splitOptions(text string) (address string, options map[string]string, err error) {
	names := optionStart.FindAllStringSubmatch(text, -1)
	values := optionStart.Split(text, -1)
	options = map[string]string{}
	for i, match := range names {
		name := match[1]
		if _, repeated := options[name]; repeated {
			return "", nil, fmt.Errorf("it gives %s twice; give each meter by itself", name)
		}
		options[name] = strings.Trim(values[i+1], `" `)
	}
	return strings.TrimSpace(values[0]), options, nil
}

func controllerAt(address string) (sensor.Address, error) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	address, err := httpurl.Complete("its URL", address, redfish.Root)
	if err != nil {
		return sensor.Address{}, err
	}
	u, _ := url.Parse(address) // it was just written
	if !strings.Contains(u.Path, "/redfish") {
		return sensor.Address{}, errors.New("its path is not Redfish's; for a metrics page, add ,metric=NAME")
	}
	if u.User != nil {
		return sensor.Address{}, fmt.Errorf("other users can read a password in a URL; put the account in %s and %s", redfish.UserVariable, redfish.PasswordVariable)
	}
	return sensor.Address{Sensor: redfish.Name, URL: address, Kind: sensor.Wall}, nil
}
