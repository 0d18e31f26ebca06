package layers

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// Checking types from source finds our own mistakes in a tenth of the time of a build.
func TestTheProgramTypeChecksOnEachSystemWithoutCgo(t *testing.T) {
	testbench.OnlyThorough(t, "it takes some seconds")
	for _, system := range []string{"linux", "darwin", "windows"} {
		t.Run(system, func(t *testing.T) {
			config := &packages.Config{Mode: packages.LoadAllSyntax, Dir: testbench.Root(), Env: append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system)}
			program, err := packages.Load(config, "./cmd/wattmark")
			testbench.Must(t, err)
			for p := range packages.Postorder(program) {
				for _, err := range p.Errors {
					t.Error(err)
				}
			}
		})
	}
}
