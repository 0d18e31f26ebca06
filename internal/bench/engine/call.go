package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// call asks an engine that has just started, on a connection of its own, and returns its JSON.
func call(ctx context.Context, method, url string, body io.Reader) (gjson.Result, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return gjson.Result{}, err
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Do(req)
	if err != nil {
		return gjson.Result{}, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	if err != nil {
		return gjson.Result{}, err
	}
	page := gjson.ParseBytes(data)
	complaint := page.Get("error").Str
	if resp.StatusCode >= http.StatusMultipleChoices || complaint != "" {
		return gjson.Result{}, fmt.Errorf("%.300s", cmp.Or(complaint, resp.Status))
	}
	return page, nil
}
