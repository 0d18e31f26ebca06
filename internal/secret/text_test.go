package secret

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

const key = "Zq7madeupKEY0123456789"

// withCredentials holds key, or hunter2, in each way that is known by its form.
var withCredentials = []string{
	"http://me:hunter2@host/v1",
	"redis://:hunter2@host:6379/0",
	"postgres://me:p@ss#hunter2@host/db",
	"s3://id:hunter2/with+slash@bucket/model",
	"https://hunter2@host/repo.git",
	"me:hunter2@db.example:5432",
	"me:hunter2@proxy:3128",
	"https://host/file?download=true&token=hunter2",
	"https://host/file?X-Amz-Signature=hunter2",
	"https://host/file?k=" + key,
	"https://host/file#" + key,
	"https://host/" + key + "/v1",
	"https://host/bot12:" + key + "/send",
	"https://host/key/hunter2/v1",
	"cannot reach https://me:hunter2@host.",
	"Server=db;Password=hunter2;Pooling=true",
	"export HF_TOKEN=hunter2",
	"export GITLAB_TOKEN=hunter2",
	"export MY_TOKEN='" + key + "'",
	"ALL,AWS_SECRET_ACCESS_KEY=/hunter2",
	`{"password": "a hunter2"}`,
	`{\"password\": \"hunter2\"}`,
	"{'api_key': 'hunter2'}",
	"login --password hunter2",
	"Cookie: theme=dark; id=hunter2",
	"{'cookie': 'id=hunter2'}",
	"Authorization: Basic hunter2",
	"sent Bearer " + key,
	"hf_" + key,
	"sk-proj-" + key,
}

func TestTextMasksCredentials(t *testing.T) {
	for _, text := range withCredentials {
		masked := Text(text)
		if strings.Contains(masked, "hunter2") || strings.Contains(masked, key) {
			t.Errorf("%s became %s", text, masked)
		}
		if again := Text(masked); again != masked {
			t.Errorf("%s changed again, to %s", masked, again)
		}
	}
}

func TestKeysInPathsAreToldApart(t *testing.T) {
	one, other := URL("https://host/"+key+"/v1"), URL("https://host/"+key+"x/v1")
	if strings.Contains(one, key) {
		t.Errorf("the key is in %s", one)
	}
	if one == other {
		t.Errorf("two servers are both %s", one)
	}
	if again := URL(one); again != one {
		t.Errorf("%s changed again, to %s", one, again)
	}
}

func TestURL(t *testing.T) {
	if got, want := URL("https://me:pw@host:1/v1?key=abc#tok"), "https://REDACTED@host:1/v1?key=REDACTED"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheQuickLookMissesNoIssuedKey(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		issued := rapid.StringMatching(issuedKey.String()).Draw(t, "key")
		if !containsAny(issued, issuedKeyStarts) {
			t.Fatalf("%q has none of the starts", issued)
		}
	})
}
