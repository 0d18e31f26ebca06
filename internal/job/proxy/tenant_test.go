package proxy

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestATenantComesFromTheFirstPlaceThatNamesOne(t *testing.T) {
	const hashOfABC = "key-ba7816bf8f01"
	for _, c := range []struct{ from, header, body, want string }{
		{"header", "Authorization: Bearer abc", `{"user":"ann"}`, ""},
		{"header,user", "X-Tenant: red", `{"user":"ann"}`, "red"},
		{"user,header", "X-Tenant: red", `{"metadata":{"user_id":"bob"},"user":"ann"}`, "ann"},
		{"user,header", "X-Tenant: red", `{"user":7}`, "red"},
		{"user", "X-Tenant: red", `{"metadata":{"user_id":"bob"}}`, "bob"},
		{"user,key", "Authorization: bearer abc", `{}`, hashOfABC},
		{"key", "X-Api-Key: abc", `{}`, hashOfABC},
		{"key", "Authorization: Basic abc", `{}`, ""},
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, chatPath, strings.NewReader(c.body))
		key, value, _ := strings.Cut(c.header, ": ")
		r.Header.Set(key, value)
		a, err := readAsk(r, &reservation{budget: &budget{size: budgetBytes}}, protocol.Route{}, false)
		testbench.Must(t, err)
		got := tenantOf(spec.Proxy{TenantFrom: strings.Split(c.from, ","), TenantHeader: "X-Tenant"}, r.Header, a)
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
