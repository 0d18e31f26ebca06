package media

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
)

// maxFileBytes leaves room for a camera's full-size JPEG.
const maxFileBytes = 32 << 20

// ImageFile reads a picture as a data URL. Its content decides its type, whatever its name.
func ImageFile(path string) (url string, err error) {
	var data []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	}
	if err != nil {
		return "", fmt.Errorf("an image cannot be read (%w); check its path", err)
	}
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("the image %s is larger than %d MiB; scale it down", path, maxFileBytes>>20)
	}
	mediaType := http.DetectContentType(data)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/webp", "image/gif"}, mediaType) {
		return "", fmt.Errorf("the image %s is not a PNG, JPEG, WebP or GIF; convert it to one", path)
	}
	return dataURL(mediaType, data), nil
}
