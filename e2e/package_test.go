//go:build linux

package e2e

import (
	"cmp"
	"debug/buildinfo"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// released is this machine's file with that ending, among those of scripts/release.
func released(t *testing.T, ending string) string {
	t.Helper()
	dist := os.Getenv("WATTMARK_TEST_DIST")
	found, _ := filepath.Glob(filepath.Join(dist, "wattmark_*_linux_"+runtime.GOARCH+ending))
	if dist == "" || len(found) != 1 {
		testbench.Missing(t, "a folder in WATTMARK_TEST_DIST that holds one release")
	}
	return found[0]
}

func TestThePackageInstallsMeasuresAndIsRemoved(t *testing.T) {
	t.Parallel()
	deb, root, state := released(t, ".deb"), t.TempDir(), t.TempDir()
	testbench.Must(t, os.WriteFile(state+"/status", nil, 0o600))
	dpkg := func(args ...string) {
		// The empty root has no libc6, which the program takes from this machine.
		own := []string{"--instdir=" + root, "--admindir=" + state, "--log=" + state + "/log", "--force-depends,not-root,bad-path,script-chrootless"}
		runIn(t, state, ownPath(), testbench.Program(t, "dpkg"), append(own, args...)...).wait(0)
	}
	dpkg("--install", deb)
	installed := func(env []string, args ...string) *run {
		return runIn(t, t.TempDir(), env, root+"/usr/bin/wattmark", args...).wait(0)
	}

	version := "v" + strings.Split(filepath.Base(deb), "_")[1]
	if got := installed(nil, "--version").stdout.String(); !strings.Contains(got, version) {
		t.Errorf("%s says %q", deb, got)
	}
	res := installed(nil, "run", "-e", "sim", "-n", "20", "--baseline", "0", "--json").result()
	wantEqual(t, res.Requests.OK, 20)
	wantKnown(t, res.Energy.JPerOutputToken.Estimate)
	wantEqual(t, res.Setup.Wattmark, version)

	card := sim.NewCard(sim.DefaultSensor(), 1)
	driver := testbench.NVML{Cards: 1, Answer: func(quantity string, _ int) (string, float64) { return nvmlAnswer(card, quantity, "") }}.Start(t)
	res = installed(append(driver, "PATH=/usr/bin:/bin"), "measure", "--sensor", "nvml", "--baseline", "0", "--json", "--", "sh", "-c", load(t, 1.5, card)).result()
	checkEnergy(t, res, res.Energy.TotalJ, card, 10)
	if d := res.Energy.Devices[0]; d.Sensor != "nvml" || d.Method != energy.Counter {
		t.Errorf("got %+v", d)
	}

	shared := files(t, root+"/usr/share")
	for shell, file := range map[string]string{
		"bash": "bash-completion/completions/wattmark", "zsh": "zsh/vendor-completions/_wattmark", "fish": "fish/vendor_completions.d/wattmark.fish",
	} {
		if shared[file] != installed(nil, "completion", shell).stdout.String() {
			t.Errorf("%s is not the completion for %s", file, shell)
		}
	}
	if terms := shared["doc/wattmark/copyright"]; !strings.Contains(terms, "Apache License") || !strings.Contains(terms, "The Go Authors") {
		t.Errorf("the copyright file is %.200q", terms)
	}

	checkUnit(t, root)

	dpkg("--purge", "wattmark")
	for name := range files(t, root) {
		t.Errorf("%s is left", name)
	}
}

func TestTheArchiveHasTheTermsOfAllThatIsInIt(t *testing.T) {
	t.Parallel()
	archive, dir := released(t, ".tar.gz"), t.TempDir()
	checked := runIn(t, filepath.Dir(archive), nil, testbench.Program(t, "sha256sum"), "--check", "--strict", "SHA256SUMS").wait(0).stdout.String()
	for _, file := range []string{archive, released(t, ".deb"), releasedWheel(t)} {
		if !strings.Contains(checked, filepath.Base(file)+": OK") {
			t.Errorf("%s has no checksum: %s", file, checked)
		}
	}
	runIn(t, dir, ownPath(), testbench.Program(t, "tar"), "--strip-components=1", "-xf", archive).wait(0)
	runIn(t, dir, nil, dir+"/wattmark", "--version").wait(0)

	info, err := buildinfo.ReadFile(dir + "/wattmark")
	testbench.Must(t, err)
	want := []string{"Go " + info.GoVersion + ": LICENSE", "U.S. Government End Users", ": NOTICE"}
	for _, module := range info.Deps {
		want = append(want, module.Path+" "+module.Version+": ")
	}
	held := files(t, dir)
	for _, text := range want {
		if !strings.Contains(held["THIRD-PARTY-NOTICES"], text) {
			t.Errorf("the notices lack %q", text)
		}
	}
	if len(info.Deps) == 0 || held["LICENSE"] == "" {
		t.Errorf("it lists %d modules, and its licence is %q", len(info.Deps), held["LICENSE"])
	}
}

func TestABinaryThatWouldNotStartEverywhereIsNotReleased(t *testing.T) {
	t.Parallel()
	testbench.Program(t, "readelf")
	for name, c := range map[string]struct{ calls, flags, glibc, refusal string }{
		"sound":         {},
		"a newer glibc": {calls: "nvmlInit_v2() + getrandom()", glibc: "2.17", refusal: "link it against 2.17"},
		"no NVML":       {calls: "getrandom()", refusal: "cannot call NVML"},
		"bound at once": {flags: "-Wl,-z,now", refusal: "-z lazy"},
		"a search path": {flags: "-Wl,-rpath,/opt/lib", refusal: "without -rpath"},
		"a library":     {flags: "-Wl,--no-as-needed -lgcc_s", refusal: "needs libgcc_s"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			source := "int nvmlInit_v2(void), getrandom(void); int call(void) { return " + cmp.Or(c.calls, "nvmlInit_v2()") + "; }\n"
			testbench.Must(t, os.WriteFile(dir+"/a.c", []byte(source), 0o600))
			runIn(t, dir, ownPath(), testbench.Program(t, "cc"), strings.Fields("a.c -shared -fPIC -Wl,-z,lazy "+c.flags)...).wait(0)
			r := runIn(t, dir, ownPath(), filepath.Join(testbench.Root(), "packaging", "check-binary"), "a.out", cmp.Or(c.glibc, "2.99"))
			r.wait(min(len(c.refusal), 1))
			if !strings.Contains(r.stderr.String(), c.refusal) {
				t.Errorf("want %q; got %s", c.refusal, &r.stderr)
			}
		})
	}
}

func TestAModuleWithNoLicenceIsNotReleased(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbench.Must(t, os.Mkdir(dir+"/dep", 0o700))
	for name, text := range map[string]string{
		"go.mod":     "module example.com/app\ngo 1.26\nrequire example.com/dep v1.0.0\nreplace example.com/dep => ./dep\n",
		"main.go":    "package main\nimport _ \"example.com/dep\"\nfunc main() {}\n",
		"dep/go.mod": "module example.com/dep\n", "dep/dep.go": "package dep\n", "dep/license.go": "package dep\n",
	} {
		testbench.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	// The go command would go on writing its counters in HOME, after the test has removed that.
	env := append(ownPath(), "GOPROXY=off", "HOME=", "GOCACHE="+t.TempDir(), "GOPATH="+t.TempDir())
	r := runIn(t, dir, env, filepath.Join(testbench.Root(), "packaging", "notices"), ".").wait(1)
	if !strings.Contains(r.stderr.String(), "example.com/dep v1.0.0 has no licence file") {
		t.Errorf("got %s", &r.stderr)
	}
}
