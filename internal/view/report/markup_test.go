package report

import (
	"bytes"
	"errors"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// rendered is the HTML that a parser of GitHub's Markdown makes.
func rendered(t rapid.TB, markdown string) string {
	var out bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func hostileText(t *rapid.T) string {
	pieces := strings.Fields("a é 1 1. 2) _ __ * ** ` ``` [ ] ( ) ! <b> &amp; | \\ ~~ # > - --- + = === $ : http://a.example www.a.example a@b.example")
	parts := rapid.SliceOfN(rapid.SampledFrom(append(pieces, " ", "\n", boldMark)), 1, 8).Draw(t, "parts")
	return strings.Join(parts, "")
}

var htmlTag = regexp.MustCompile(`</?\w+[^>]*>`)

func TestTextStaysTextInMarkdown(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		text := hostileText(t)
		want := strings.Fields(Printable(text))
		if len(want) == 0 {
			return
		}
		s := &screen{style: Style{Markdown: true}}
		s.prose("  - ", text)
		s.line(s.paint(bold, Printable(text)))
		s.table([][]string{{"name"}, {text}})
		got := rendered(t, Markdown(text)+"\n\n"+s.String())

		var opened []string
		for _, tag := range htmlTag.FindAllString(got, -1) {
			if tag[1] != '/' {
				opened = append(opened, tag)
			}
		}
		const wantTags = "<p><ul><li><p><strong><table><thead><tr><th><tbody><tr><td>"
		if strings.Join(opened, "") != wantTags {
			t.Fatalf("%q became %s", text, got)
		}
		words := strings.Join(strings.Fields(html.UnescapeString(htmlTag.ReplaceAllString(got, ""))), " ")
		once := strings.Join(want, " ")
		if words != strings.Join([]string{once, once, once, "name", once}, " ") {
			t.Fatalf("%q reads %q", text, words)
		}
	})
}

func TestTextStaysTextInLaTeX(t *testing.T) {
	got := LaTeX(`[a] \input{b} 5% & $x_1^2$ #~<|> --`)
	want := `{[}a] \textbackslash{}input\{b\} 5\% \& \$x\_1\textasciicircum{}2\$ \#\textasciitilde{}\textless{}\textbar{}\textgreater{} -{}-`
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func studySheet() Sheet {
	return Sheet{
		Columns: strings.Fields("name rate basis hardware j_per_output_token j_per_output_token_low j_per_output_token_high " +
			"latency_p99_ms slo_ttft_ms slo_percentile goodput_per_second remarks"),
		Rows: journal.Rows([][]any{
			{"4-bit", 0.9995, "modelled", "A100", 0.25912, 0.2571, 0.2609, 900.0, 31.25, 99.0, nil, nil},
			{"full_16", 4096.0, "modelled", "H100", nil, nil, nil, 950.0, 620.0, 99.0, nil, "missed its SLO"},
		}),
	}
}

func TestATableIsExportedInEachFormat(t *testing.T) {
	for _, c := range []struct{ format, columns, want string }{
		{"markdown", "", `| Experiment | J/output token | p99 TTFT (ms) | Hardware | Remarks |
|---|---:|---:|---|---|
| 4-bit | 0.259 (0.257 to 0.261) | 31.25 | A100 |  |
| full_16 | – | 620 | H100 | missed its SLO |

Energy: modelled. In brackets are 95 % intervals.
`},
		{"LaTeX", "name rate", `% Needs \usepackage{booktabs}.
\begin{tabular}{lrll}
\toprule
Experiment & rate & Hardware & Remarks \\
\midrule
4-bit & 0.9995 & A100 &  \\
full\_16 & 4096 & H100 & missed its SLO \\
\bottomrule
\end{tabular}
\par\smallskip{\footnotesize Energy: modelled.\par}
`},
		{"csv", "j_per_output_token *_ms j_*", "j_per_output_token,j_per_output_token_low,j_per_output_token_high,latency_p99_ms,slo_ttft_ms\n0.25912,0.2571,0.2609,900,31.25\n,,,950,620\n"},
		{"jsonl", "remarks name", `{"remarks":null,"name":"4-bit"}` + "\n" + `{"remarks":"missed its SLO","name":"full_16"}` + "\n"},
	} {
		export, err := ExportAs(c.format)
		testbench.Must(t, err)
		var got strings.Builder
		testbench.Must(t, export(&got, studySheet(), strings.Fields(c.columns)))
		if got.String() != c.want {
			t.Errorf("in %s, got\n%s\nwant\n%s", c.format, &got, c.want)
		}
		err = export(&got, studySheet(), []string{"name", "joules"})
		if _, bad := errors.AsType[notice.BadInput](err); !bad || !strings.Contains(err.Error(), `no column "joules"; choose among name, rate`) {
			t.Errorf("in %s, an unknown column gave %v", c.format, err)
		}
	}
}

func TestATableOwnsUpToUnequalWork(t *testing.T) {
	sheet := Sheet{Columns: []string{"output_tokens_per_request"}, Rows: journal.Rows([][]any{{7.9992}, {16.439}}), UnequalWork: true}
	export, err := ExportAs("markdown")
	testbench.Must(t, err)
	var got strings.Builder
	testbench.Must(t, export(&got, sheet, nil))
	const want = "| Tokens out |\n|---:|\n| 8 |\n| 16.4 |\n\nThe rows did unequal work: their requests differ in tokens in or out.\n"
	if got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}

func TestATableTooLongForADocumentIsRefused(t *testing.T) {
	endless := Sheet{Columns: []string{"id"}, Rows: func(each func([]any) error) error {
		for {
			if err := each([]any{1}); err != nil {
				return err
			}
		}
	}}
	export, err := ExportAs("markdown")
	testbench.Must(t, err)
	var got strings.Builder
	err = export(&got, endless, nil)
	if err == nil || !strings.Contains(err.Error(), "over 10,000 rows") || got.Len() > 0 {
		t.Errorf("got %v, and %d bytes", err, got.Len())
	}
}
