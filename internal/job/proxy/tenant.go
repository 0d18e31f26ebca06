package proxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// tenantOf is what the first of the sources that has anything says.
func tenantOf(settings spec.Proxy, header http.Header, a ask) (tenant string) {
	for _, source := range settings.TenantFrom {
		switch source {
		case spec.TenantFromHeader:
			tenant = name(header.Get(settings.TenantHeader))
		case spec.TenantFromUser:
			tenant = a.user
		case spec.TenantFromKey:
			tenant = keyHash(header)
		}
		if tenant != "" {
			break
		}
	}
	return tenant
}

// keyHash stands for the request's API key. A password is not taken for one, as it may be guessed from its hash.
func keyHash(header http.Header) string {
	const hashBytes = 6
	scheme, bearer, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		bearer = ""
	}
	key := cmp.Or(strings.TrimSpace(bearer), header.Get("X-Api-Key"), header.Get("Api-Key"))
	if key == "" {
		return ""
	}
	hash := sha256.Sum256([]byte(key))
	return "key-" + hex.EncodeToString(hash[:hashBytes])
}
