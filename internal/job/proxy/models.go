package proxy

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/metricspage"
)

// modelName is a model's name as it is stored.
func modelName(text string) string { return name(estimate.ModelName(text)) }

// modelsAt asks a server which models it has: by OpenAI's list, or, as that may need a key, by the
// labels of its metrics.
func modelsAt(ctx context.Context, client *http.Client, address string) (models []string) {
	const most = 100
	base := strings.TrimRight(address, "/")
	base = strings.TrimSuffix(base, "/metrics")
	base = strings.TrimSuffix(base, "/v1")
	names := listedModels(ctx, client, base+"/v1/models")
	if len(names) == 0 {
		countsTokens := func(metric string) bool { return strings.HasSuffix(metric, "_tokens_total") }
		samples, _ := metricspage.Fetch(ctx, client, base+"/metrics", countsTokens) // then it has none
		for _, s := range samples {
			names = append(names, s.Labels["model_name"])
		}
	}
	for _, text := range names {
		if text != "" {
			models = append(models, modelName(text))
		}
	}
	slices.Sort(models)
	models = slices.Compact(models)
	return models[:min(len(models), most)]
}

func listedModels(ctx context.Context, client *http.Client, address string) (names []string) {
	const mostBytes = 1 << 20
	ctx, cancel := context.WithTimeout(ctx, metricspage.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil
	}
	response, err := client.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	list, _ := io.ReadAll(io.LimitReader(response.Body, mostBytes)) // one that was cut names what it can
	for _, id := range gjson.GetBytes(list, "data.#.id").Array() {
		names = append(names, id.Str)
	}
	return names
}
