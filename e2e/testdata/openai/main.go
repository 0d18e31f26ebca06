// Openai asks a server for a chat through OpenAI's own client: whole, streamed, and streamed
// with usage. It prints a line of JSON for each.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func main() {
	ctx, out := context.Background(), json.NewEncoder(os.Stdout)
	client := openai.NewClient(option.WithBaseURL(os.Args[1]+"/v1"), option.WithAPIKey("sk-of-the-client"), option.WithMaxRetries(0), option.WithHeader("X-Tenant", "go"))
	ask := openai.ChatCompletionNewParams{Model: "tiny", MaxTokens: openai.Int(8), Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("a private prompt")}}
	var resp *http.Response
	report := func(reply *openai.ChatCompletion, err error) {
		if err == nil {
			err = out.Encode(map[string]any{"ID": resp.Header.Get("X-Wattmark-Request-Id"), "Text": reply.Choices[0].Message.Content, "Tokens": reply.Usage.CompletionTokens})
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	report(client.Chat.Completions.New(ctx, ask, option.WithResponseInto(&resp)))
	for range 2 {
		var whole openai.ChatCompletionAccumulator
		stream := client.Chat.Completions.NewStreaming(ctx, ask, option.WithResponseInto(&resp))
		for stream.Next() {
			whole.AddChunk(stream.Current())
		}
		report(&whole.ChatCompletion, stream.Err())
		ask.StreamOptions.IncludeUsage = openai.Bool(true)
	}
}
