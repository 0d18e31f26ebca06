// Package media makes the pictures and sounds that go with a prompt. They have the
// size and format of real ones, and no meaning.
package media

import (
	"bytes"
	"encoding/base64"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// maxSide is above 8K video's width, and keeps one picture's pixels to 256 MiB.
const maxSide = 8192

// Images describes synthetic pictures. Sizes are in pixels.
type Images struct {
	WidthMean    int `json:"width_mean"`
	WidthStddev  int `json:"width_stddev"`
	HeightMean   int `json:"height_mean"`
	HeightStddev int `json:"height_stddev"`
	// Format is png, jpeg, or "" for either at random.
	Format string `json:"format"`
}

// Check reports a setting that Draw cannot follow.
func (s Images) Check() error {
	for _, size := range []struct {
		setting      notice.Setting
		value, least int
	}{
		{runsetting.ImageWidth, s.WidthMean, 1}, {runsetting.ImageWidthStddev, s.WidthStddev, 0},
		{runsetting.ImageHeight, s.HeightMean, 1}, {runsetting.ImageHeightStddev, s.HeightStddev, 0},
	} {
		if size.value < size.least || size.value > maxSide {
			return notice.Errorf("%s is %d", size.setting, size.value).Fix("give from %d to %d pixels", size.least, maxSide)
		}
	}
	if s.Format != "" && s.Format != "png" && s.Format != "jpeg" {
		return notice.Errorf("%s is %q", runsetting.ImageFormat, s.Format).Fix("give png or jpeg")
	}
	return nil
}

// Draw makes a new picture, as a data URL. r chooses its size and format, and content
// what it shows. s must have passed Check.
func (s Images) Draw(r, content *rand.Rand) string {
	picture := paint(content, side(r, s.WidthMean, s.WidthStddev), side(r, s.HeightMean, s.HeightStddev))
	// Neither encoder can fail on a buffer and a picture of these sizes.
	var file bytes.Buffer
	if s.Format == "jpeg" || s.Format == "" && r.IntN(2) == 0 {
		_ = jpeg.Encode(&file, picture, nil) // at quality 75, as GenAI-Perf's are
		return dataURL("image/jpeg", file.Bytes())
	}
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, picture)
	return dataURL("image/png", file.Bytes())
}

// side folds a negative draw over, as GenAI-Perf does.
func side(r *rand.Rand, mean, stddev int) int {
	return min(max(int(math.Abs(float64(mean)+float64(stddev)*r.NormFloat64())), 1), maxSide)
}

func dataURL(mediaType string, file []byte) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(file)
}
