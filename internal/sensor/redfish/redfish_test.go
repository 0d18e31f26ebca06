package redfish

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

type variables map[string]string

func (v variables) get(name string) string { return v[name] }

var account = variables{UserVariable: "reader", PasswordVariable: "hunter2"}

// outcome is the chassis that is read and its power, or the error.
func outcome(t *testing.T, address string, transport http.RoundTripper, env variables) string {
	s, err := open(t.Context(), address, transport, env.get)
	if err != nil {
		return err.Error()
	}
	defer s.Close()
	reading := s.Read(t.Context(), []int{0})[0]
	if reading.Err != nil {
		return reading.Err.Error()
	}
	return fmt.Sprintf("%s: %g W", s.device.Index, *reading.Watts)
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if strings.Contains(got, "hunter2") {
		t.Errorf("%q shows the password", got)
	}
}

func server(watts any) box { return box{id: "1", kind: "RackMount", computer: true, watts: watts} }

func olderServer(watts any, controls ...object) box {
	b := server(watts)
	b.controls = controls
	return b
}

type layout struct {
	boxes      []box
	path, want string
}

func layouts() map[string]layout {
	const noPower = "no power for the whole machine"
	blades := []box{
		{id: "E", kind: "Enclosure", watts: 3000, holds: []string{"A", "B"}},
		{id: "A", kind: "Blade", computer: true, watts: 700},
		{id: "B", kind: "Blade", computer: true, watts: 900},
	}
	return map[string]layout{
		"EnvironmentMetrics":          {boxes: []box{server(374.5)}, want: "1: 374.5 W"},
		"Power":                       {boxes: []box{olderServer(nil, control("", 344))}, want: "1: 344 W"},
		"both":                        {boxes: []box{olderServer(374, control("", 344))}, want: "1: 374 W"},
		"the newer always says 0":     {boxes: []box{olderServer(0, control("", 344))}, want: "1: 344 W"},
		"the newer says null":         {boxes: []box{olderServer(noReading, control("", 344))}, want: "1: 344 W"},
		"both always say 0":           {boxes: []box{olderServer(0, control("", 0))}, want: noPower},
		"controls of parts":           {boxes: []box{olderServer(nil, control("CPUSubsystem", 90), control("Chassis", 400), control("MemorySubsystem", 20))}, want: "1: 400 W"},
		"only the parts have a power": {boxes: []box{olderServer(nil, control("", 0), control("CPUSubsystem", 90))}, want: noPower},
		"cards and a baseboard": {
			boxes: []box{{id: "GPU", kind: "Card", computer: true, watts: 600}, {id: "HGX", kind: "Zone", watts: 5000}, server(7000)},
			want:  "1: 7000 W",
		},
		"a baseboard that is a computer too": {
			boxes: []box{{id: "HGX", kind: "Drawer", computer: true, inside: "Tray", watts: 5000}, {id: "Tray", kind: "Zone", inside: "1"}, server(7000)},
			want:  "1: 7000 W",
		},
		"only a baseboard has a power": {boxes: []box{server(0), {id: "HGX", kind: "RackMount", inside: "1", watts: 5000}}, want: noPower},
		"only the disks have a power":  {boxes: []box{server(0), {id: "JBOD", kind: "StorageEnclosure", watts: 90}}, want: "the computer's chassis /redfish/v1/Chassis/1 gives no power"},
		"one blade and its enclosure":  {boxes: blades[:2], want: "A: 700 W"},
		"two blades":                   {boxes: blades, want: "end the URL with the path of one: /redfish/v1/Chassis/A, /redfish/v1/Chassis/B"},
		"a blade by name":              {boxes: blades, path: "/Chassis/B/", want: "B: 900 W"},
		"no such blade":                {boxes: blades, path: "/Chassis/C", want: "/redfish/v1/Chassis/C gives status 404"},
		"no links to computers":        {boxes: []box{{id: "Board", kind: "Other", inside: "1", watts: 100}, {id: "1", kind: "RackMount", watts: 300}}, want: "1: 300 W"},
		"links in a circle":            {boxes: []box{{id: "A", kind: "Other", inside: "B", watts: 1}, {id: "B", kind: "Other", inside: "A", watts: 2}}, want: noPower},
		"no chassis":                   {want: noPower},
	}
}

func TestTheWholeMachineIsReadOnce(t *testing.T) {
	for name, l := range layouts() {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				expect(t, outcome(t, "https://bmc"+Root+l.path, testbench.InProcess{Handler: serviceOf(l.boxes...)}, nil), l.want)
			})
		})
	}
}

func TestAListInPages(t *testing.T) {
	s := serviceOf(server(300))
	s["/more"] = s[Root+"/Chassis"]
	s[Root+"/Chassis"] = object{"Members": []object{linkTo(chassisPath + "EmptySlot")}, "Members@odata.nextLink": "/more"}
	expect(t, outcome(t, "https://bmc/redfish", testbench.InProcess{Handler: s}, nil), "1: 300 W")
}

func TestAReadingThatFallsToZeroIsAFault(t *testing.T) {
	service := serviceOf(server(300))
	s, err := open(t.Context(), "https://bmc"+Root, testbench.InProcess{Handler: service}, variables{}.get)
	testbench.Must(t, err)
	service.addChassis(server(0))
	expect(t, fmt.Sprint(s.Read(t.Context(), []int{0})[0].Err), "0 W")
}

// guarded lets in one password, and counts the attempts with another.
type guarded struct {
	http.Handler
	password string
	refused  int
}

func (g *guarded) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	if user != "reader" || password != g.password {
		g.refused++
		http.Error(w, "wrong: "+password, http.StatusUnauthorized)
		return
	}
	g.Handler.ServeHTTP(w, r)
}

func writeFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	testbench.Must(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestAccounts(t *testing.T) {
	bmc := testbench.InProcess{Handler: &guarded{Handler: serviceOf(server(300)), password: "hunter2"}}
	for _, c := range []struct {
		scheme string
		env    variables
		want   string
	}{
		{"https", account, "300 W"},
		{"https", variables{UserVariable: "reader", passwordFileVariable: writeFile(t, []byte("hunter2\r\n"))}, "300 W"},
		{"https", variables{UserVariable: "reader", passwordFileVariable: "/no/such"}, passwordFileVariable + ": /no/such"},
		{"https", variables{UserVariable: "reader", PasswordVariable: "hunter22"}, "it refuses the account"},
		{"https", variables{PasswordVariable: "hunter2"}, "set " + UserVariable},
		{"https", nil, "give one that may read in " + UserVariable},
		{"http", account, "use https"},
	} {
		expect(t, outcome(t, c.scheme+"://bmc"+Root, bmc, c.env), c.want)
	}
}

func TestAChangedPasswordIsNotTriedAtEachPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bmc := &guarded{Handler: serviceOf(server(300)), password: "hunter2"}
		s, err := open(t.Context(), "https://bmc"+Root, testbench.InProcess{Handler: bmc}, account.get)
		testbench.Must(t, err)
		bmc.password = "changed"
		for range 15 * 60 {
			s.Read(t.Context(), []int{0})
			time.Sleep(time.Second)
		}
		if bmc.refused != 2 {
			t.Errorf("it was tried %d times in a quarter of an hour", bmc.refused)
		}
	})
}

func TestThePasswordGoesToNoOtherAddress(t *testing.T) {
	for _, elsewhere := range []string{"https://other/x", "//other/x", "https://bmc:8443/x", "http://bmc/x", "https://sub.bmc/x"} {
		linking := serviceOf(server(300))
		linking[chassisPath+"1"]["EnvironmentMetrics"] = linkTo(elsewhere)
		for _, bmc := range []http.Handler{linking, http.RedirectHandler(elsewhere, http.StatusFound)} {
			network := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Scheme+"://"+r.URL.Host != "https://bmc" {
					t.Errorf("a request went to %s", r.URL)
				}
				bmc.ServeHTTP(w, r)
			})
			expect(t, outcome(t, "https://bmc"+Root, testbench.InProcess{Handler: network}, account), "it points to another address")
		}
	}
}

// certify makes a certificate for an address, or for no host. With no issuer it is self-signed.
func certify(t *testing.T, address string, issuer *tls.Certificate) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testbench.Must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true}
	if address != "" {
		template.IPAddresses = []net.IP{net.ParseIP(address)}
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	testbench.Must(t, err)
	leaf, err := x509.ParseCertificate(raw)
	testbench.Must(t, err)
	return &tls.Certificate{Certificate: [][]byte{raw}, Leaf: leaf, PrivateKey: key}
}

func TestTrust(t *testing.T) {
	file := func(c *tls.Certificate) string {
		return writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw}))
	}
	own, authority := certify(t, "", nil), certify(t, "", nil)
	const untrusted = "its certificate is not trusted"
	for name, c := range map[string]struct {
		shown      *tls.Certificate
		file, want string
	}{
		"self-signed, with no file":     {own, "", untrusted},
		"self-signed, and in the file":  {own, file(own), "300 W"},
		"self-signed, and another's":    {own, file(authority), untrusted},
		"issued for its address":        {certify(t, "127.0.0.1", authority), file(authority), "300 W"},
		"issued for another address":    {certify(t, "192.0.2.1", authority), file(authority), untrusted},
		"a file that is no certificate": {own, writeFile(t, []byte("text")), "holds no certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			bmc := httptest.NewUnstartedServer(serviceOf(server(300)))
			bmc.TLS = &tls.Config{Certificates: []tls.Certificate{*c.shown}}
			bmc.Config.ErrorLog = log.New(io.Discard, "", 0)
			bmc.StartTLS()
			defer bmc.Close()
			expect(t, outcome(t, bmc.URL+Root, nil, variables{caFileVariable: c.file}), c.want)
		})
	}
}
