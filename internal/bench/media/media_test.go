package media

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/gif"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func decode(t *testing.T, url string) (size image.Point, format string, file []byte) {
	t.Helper()
	head, body, _ := strings.Cut(url, ",")
	file, err := base64.StdEncoding.DecodeString(body)
	testbench.Must(t, err)
	picture, format, err := image.Decode(bytes.NewReader(file))
	testbench.Must(t, err)
	if head != "data:image/"+format+";base64" {
		t.Fatalf("a %s is labelled %q", format, head)
	}
	return picture.Bounds().Size(), format, file
}

func TestPicturesCompressAsPhotographsDo(t *testing.T) {
	for want, limits := range map[string][2]float64{"jpeg": {0.8, 2}, "png": {9, 17}} {
		size, format, file := decode(t, Images{WidthMean: 400, HeightMean: 300, Format: want}.Draw(seeded(), seeded()))
		bits := float64(8*len(file)) / (400 * 300)
		t.Logf("%s: %.1f bits a pixel", format, bits)
		if size != image.Pt(400, 300) || format != want || bits < limits[0] || bits > limits[1] {
			t.Errorf("asked for a %s, got a %s of %v with %.1f bits a pixel", want, format, size, bits)
		}
	}
}

func TestPicturesDifferAndFollowTheSeed(t *testing.T) {
	t.Parallel()
	s, r, again := Images{WidthMean: 30, WidthStddev: 5, HeightMean: 1, HeightStddev: 3}, seeded(), seeded()
	seen, formats := map[string]bool{}, map[string]int{}
	var widths []float64
	for range 200 {
		url := s.Draw(r, r)
		if seen[url] || url != s.Draw(again, again) {
			t.Fatal("a picture came twice, or does not follow the seed")
		}
		size, format, _ := decode(t, url)
		seen[url], widths = true, append(widths, float64(size.X))
		formats[format]++
	}
	if mean, stddev := stat.MeanStdDev(widths, nil); math.Abs(mean-30) > 1.5 || math.Abs(stddev-5) > 1 || min(formats["png"], formats["jpeg"]) < 70 {
		t.Errorf("widths are %.1f ± %.1f, and formats %v", mean, stddev, formats)
	}
}

type sound struct {
	Channels, Bits, Hertz int
	Seconds, Loudness     float64
}

func listen(t *testing.T, s Audio, n int) []sound {
	t.Helper()
	testbench.Must(t, s.Check())
	var files bytes.Buffer
	r := seeded()
	for range n {
		file, format := s.Draw(r, r)
		if files.WriteString(file + "\n"); format != "wav" {
			t.Fatalf("the format is %q", format)
		}
	}
	python := exec.CommandContext(t.Context(), testbench.Program(t, "python3"), "-B", "-S", "testdata/read_wav.py")
	python.Stdin, python.Stderr = &files, t.Output()
	out, err := python.Output()
	testbench.Must(t, err)
	sounds, lines := make([]sound, n), json.NewDecoder(bytes.NewReader(out))
	for i := range sounds {
		testbench.Must(t, lines.Decode(&sounds[i]))
	}
	return sounds
}

func TestPythonReadsEachDepthAndRate(t *testing.T) {
	t.Parallel()
	seen := map[[2]int]bool{}
	for _, got := range listen(t, Audio{LengthMean: 0.2, Depths: []int{8, 16, 24, 32}, SampleRates: []float64{8, 11.025}, Channels: 2}, 40) {
		seen[[2]int{got.Bits, got.Hertz}] = true
		if got.Channels != 2 || got.Seconds != 0.2 || math.Abs(got.Loudness-0.3) > 0.02 {
			t.Errorf("got %+v", got)
		}
	}
	if len(seen) != 8 || !seen[[2]int{24, 11025}] {
		t.Errorf("got the depths and rates %v", seen)
	}
}

func TestLengthsVaryAboveTheLeast(t *testing.T) {
	t.Parallel()
	longest := 0.0
	for _, got := range listen(t, Audio{LengthMean: 0.1, LengthStddev: 0.1}, 20) {
		if longest = max(longest, got.Seconds); got.Seconds < 0.1 || got.Channels != 1 || got.Bits != 16 || got.Hertz != 16000 {
			t.Errorf("got %+v", got)
		}
	}
	if longest < 0.2 || longest > 0.5 {
		t.Errorf("the longest takes %g s", longest)
	}
}

func TestCheckNamesTheSetting(t *testing.T) {
	for want, s := range map[string]interface{ Check() error }{
		"--image-width-mean is 0":        Images{HeightMean: 1},
		"--image-height-mean is 8193":    Images{WidthMean: 8192, HeightMean: 8193},
		"--image-width-stddev":           Images{WidthMean: 1, HeightMean: 1, WidthStddev: -1},
		"--image-height-stddev":          Images{WidthMean: 1, HeightMean: 1, HeightStddev: -1},
		"--image-format":                 Images{WidthMean: 1, HeightMean: 1, Format: "bmp"},
		"--audio-length-mean is 0.05":    Audio{LengthMean: 0.05},
		"--audio-length-mean is 1000":    Audio{LengthMean: 1000, SampleRates: []float64{16, 192}},
		"--audio-length-stddev is NaN":   Audio{LengthMean: 1, LengthStddev: math.NaN()},
		"--audio-format mp3":             Audio{LengthMean: 1, Format: "mp3"},
		`--audio-format is "ogg"`:        Audio{LengthMean: 1, Format: "ogg"},
		"--audio-depths has 12":          Audio{LengthMean: 1, Depths: []int{16, 12}},
		"--audio-sample-rates has 16000": Audio{LengthMean: 1, SampleRates: []float64{16000}},
		"--audio-num-channels":           Audio{LengthMean: 1, Channels: 3},
	} {
		err := s.Check()
		atFault, _ := notice.About(err)
		got := fmt.Sprint(notice.Names{atFault: "--" + string(atFault)}.Spell(err))
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
	testbench.Must(t, Images{WidthMean: 1, HeightMean: 8192, Format: "jpeg"}.Check())
}

func TestImageFileGoesByContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "picture.png")
	var animation bytes.Buffer
	testbench.Must(t, gif.Encode(&animation, paint(seeded(), 4, 4), nil))
	files := map[string][]byte{"gif": animation.Bytes(), "webp": []byte("RIFF\x1a\x00\x00\x00WEBPVP8L")}
	for _, format := range []string{"png", "jpeg"} {
		_, _, files[format] = decode(t, Images{WidthMean: 4, HeightMean: 4, Format: format}.Draw(seeded(), seeded()))
	}
	refused := func(want string) {
		t.Helper()
		if _, err := ImageFile(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("cannot be read")
	for format, file := range files {
		testbench.Must(t, os.WriteFile(path, file, 0o600))
		if url, err := ImageFile(path); url != "data:image/"+format+";base64,"+base64.StdEncoding.EncodeToString(file) {
			t.Errorf("a %s gave %.40q, %v", format, url, err)
		}
	}
	testbench.Must(t, os.Truncate(path, maxFileBytes+1))
	refused("larger than 32 MiB")
	testbench.Must(t, os.WriteFile(path, []byte("BM is a bitmap"), 0o600))
	refused("not a PNG")
}

func BenchmarkImages(b *testing.B) {
	for _, format := range []string{"png", "jpeg"} {
		b.Run(format, func(b *testing.B) {
			for r := seeded(); b.Loop(); {
				Images{WidthMean: 512, HeightMean: 512, Format: format}.Draw(r, r)
			}
		})
	}
}
