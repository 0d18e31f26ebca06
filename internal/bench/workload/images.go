package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// This file is the images that a file's lines name.

func isURL(image string) bool {
	return strings.Contains(image, "://") || strings.HasPrefix(image, "data:")
}

// locateImages gives all of a row's. It looks for a relative path in the working folder, and then
// beside the file that names it.
func (r promptRow) locateImages(file string) (images []string) {
	for _, image := range append([]string{r.image}, r.images...) {
		if image == "" {
			continue
		}
		if !isURL(image) && !filepath.IsAbs(image) && !exists(image) {
			image = filepath.Join(filepath.Dir(file), image)
		}
		images = append(images, image)
	}
	return images
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// loadImages has load turn the paths in the lists into URLs, in place.
func loadImages(lists [][]string, load func(path string) (url string, err error)) (err error) {
	loaded := map[string]string{}
	bytes := 0
	for _, images := range lists {
		for i, image := range images {
			if isURL(image) {
				continue
			}
			if loaded[image] == "" {
				loaded[image], err = load(image)
				if err != nil {
					return err
				}
				bytes += len(loaded[image])
			}
			if bytes > maxMediaBytes {
				return fmt.Errorf("the images come to over the limit of %d MiB; use fewer", maxMediaBytes>>20)
			}
			images[i] = loaded[image]
		}
	}
	return nil
}
