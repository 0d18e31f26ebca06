// Package fullcatalog lists the sensors of the command: those of the library, and those that only
// it carries.
package fullcatalog

import (
	"os"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/anypage"
	"github.com/wattmark/wattmark/internal/sensor/catalog"
	"github.com/wattmark/wattmark/internal/sensor/redfish"
)

// All lists them, best first.
func All() []sensor.Definition {
	return append(catalog.All(), anypage.Definition(), redfish.Definition(os.Getenv))
}

// Names lists their names.
func Names() (names []string) {
	for _, d := range All() {
		names = append(names, d.Name)
	}
	return names
}

// Title names a sensor in a sentence. One that this release does not know goes by its name.
func Title(name string) string {
	for _, d := range All() {
		if d.Name == name {
			return d.Title
		}
	}
	return name
}
