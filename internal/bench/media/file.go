package media

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/wattmark/wattmark/internal/fileio"
)

// maxFileBytes leaves room for a camera's full-size JPEG.
const maxFileBytes = 32 << 20

// ImageFile reads a picture as a data URL. Its content decides its type, whatever its name.
func ImageFile(path string) (url string, err error) {
	data, err := fileio.ReadText(path, maxFileBytes) // no image begins as packed or marked text does
	switch {
	case errors.Is(err, fileio.ErrTooLarge):
		return "", fmt.Errorf("the image %s is larger than %d MiB; scale it down", path, maxFileBytes>>20)
	case err != nil:
		return "", fmt.Errorf("the image %s cannot be read (%w); check its path", path, err)
	}
	mediaType := http.DetectContentType(data)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/webp", "image/gif"}, mediaType) {
		return "", fmt.Errorf("the image %s is not a PNG, JPEG, WebP or GIF; convert it to one", path)
	}
	return dataURL(mediaType, data), nil
}
