package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// FullID gives the org/name of a model that goes by a bare legacy name, such as
// openai-community/gpt2 for gpt2. Any other name comes back as it is. The answer is kept
// in the cache, so it needs the network only once. As in huggingface_hub, the two names
// have a cache folder each: fetch a model under the name that the engine will be given.
func (c *Client) FullID(ctx context.Context, name string) (string, error) {
	repo := Repo{ID: name}
	isBare := !strings.Contains(name, "/") && repo.Check() == nil
	if !isBare {
		return name, nil
	}
	// A folder of the bare name with no snapshot would be damage to huggingface_hub.
	keptAt := filepath.Join(c.Cache, ".locks", repo.folder(), "full-id")
	kept, _ := os.ReadFile(keptAt) // what cannot be read is asked for again
	if (Repo{ID: string(kept)}).Check() == nil {
		return string(kept), nil
	}

	what := "the full name of " + repo.String()
	data, _, err := c.ask(ctx, repo, what, "/api/models/"+name)
	if err != nil {
		return "", err
	}
	var answer struct {
		ID string `json:"id"`
	}
	err = json.Unmarshal(data, &answer)
	if err != nil || (Repo{ID: answer.ID}).Check() != nil {
		return "", fmt.Errorf("the hub did not give %s; write the model as org/name", what)
	}
	_ = writeOnce(keptAt, []byte(answer.ID)) // a read-only cache costs only another question
	return answer.ID, nil
}
